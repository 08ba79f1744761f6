#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

/// A stream's helper streams, pinned buffers and scratch memory. A copy that the stream's device cannot make alone runs
/// in helper streams of the devices that can, which fork from the stream and join it again. Everything is kept for the
/// next such copy.
class Staging {
 public:
  static Staging& of(const Stream& stream);

  /// Makes the copy on `other`, which can access both sides.
  void delegate(const BoxCopy& box, const Stream& stream, const Device& other);
  /// Copies through two pinned slots: `reader` fills one while `writer` empties the other.
  void pipeline(const BoxCopy& box, const Stream& stream, const Device& reader, const Device& writer);

  /// Calls `issue` with the stream's scratch memory, and locks other threads out of it meanwhile.
  void lend_scratch(const Device& device, std::size_t bytes, const std::function<void(void*)>& issue);

 private:
  struct Slot {
    Event filled;
    Event emptied;
  };
  struct Lane {
    Device reader;
    Device writer;
    std::vector<Buffer> pinned;
    Slot slots[2];
    Event forked;
    std::optional<Stream> reading;  ///< empty where the caller's stream does that half
    std::optional<Stream> writing;
  };

  Lane& lane_for(const Stream& stream, const Device& reader, const Device& writer);

  std::mutex mutex_;
  std::list<Lane> lanes_;
  std::vector<Stream> delegates_;
  std::mutex scratch_mutex_;
  std::vector<Buffer> scratch_;
};

}  // namespace yoke::detail
