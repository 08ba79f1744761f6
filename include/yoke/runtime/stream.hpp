#pragma once

#include <memory>
#include <span>

#include <yoke/core/deadline.hpp>
#include <yoke/runtime/device.hpp>

namespace yoke {

namespace detail {
struct EventState;
class StreamImpl;
}  // namespace detail

/// A point in a stream's work. Copies name the same event. One that was never recorded counts as done.
class Event {
 public:
  enum class Timing { off, on };

  explicit Event(const Device& device, Timing timing = Timing::off);
  /// Returns an event that is done once the current recordings of all `events` are done. They may belong to any
  /// devices.
  static Event combine(std::span<const Event> events);

  [[nodiscard]] bool is_done() const;
  /// Blocks the host. Throws Timeout after `limit`.
  void sync(Seconds limit = timeout()) const;
  /// The time between two timed events of one device, both done.
  [[nodiscard]] Seconds since(const Event& start) const;

 private:
  friend class Stream;
  Event();
  [[nodiscard]] detail::EventState& state() const { return detail::unless_moved(state_, "Event"); }

  std::shared_ptr<detail::EventState> state_;
};

/// Work that runs in order on one device. Copies name the same stream. Destroying the last copy waits for its work.
class Stream {
 public:
  enum class Priority { normal, high };

  explicit Stream(const Device& device, Priority priority = Priority::normal);
  /// Uses a stream that the caller made and keeps alive, such as a `cudaStream_t`.
  static Stream wrap(const Device& device, void* native_stream);

  [[nodiscard]] const Device& device() const;
  /// The vendor's handle, a `cudaStream_t` or a `hipStream_t`; null on other back ends.
  [[nodiscard]] void* native() const;

  /// Records `event`, which may belong to any device, after the work issued so far. Waits that were issued earlier
  /// still refer to its previous recording.
  void record(const Event& event) const;
  [[nodiscard]] Event record() const;
  /// Holds later work until `event`, of any device, is done. Does not block the host.
  void wait(const Event& event) const;

  [[nodiscard]] bool is_done() const;
  /// Blocks the host, and throws what the stream's work threw. Throws Timeout after `limit`.
  void sync(Seconds limit = timeout()) const;

  [[nodiscard]] detail::StreamImpl& impl() const { return detail::unless_moved(impl_, "Stream"); }

 private:
  explicit Stream(std::shared_ptr<detail::StreamImpl> impl);
  std::shared_ptr<detail::StreamImpl> impl_;
};

}  // namespace yoke
