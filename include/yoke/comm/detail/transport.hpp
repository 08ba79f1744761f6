#pragma once

// Devices are numbered across the whole team. `local` counts within this process: see Team::local_devices().

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/stream.hpp>

namespace yoke::detail {

/// A block of memory on every device of a team, which the transport that made it can move. The devices' work on it must
/// finish before it is destroyed. Destruction never waits for another rank.
class TeamMemory {
 public:
  virtual ~TeamMemory() = default;
  [[nodiscard]] virtual std::byte* data(int local) const = 0;
};

/// Where a strided box starts within one device's block of a TeamMemory.
struct Place {
  int device = 0;
  const TeamMemory* memory = nullptr;
  std::size_t offset = 0;
  Pitch pitch;
};

/// One box to move. `from.device` may equal `to.device`; it then goes through the transport like any other.
struct Message {
  Place from;
  Place to;
  Extent extent;
};

/// A set of messages, prepared once and moved many times.
///
/// Each time, every device goes through the three phases on one stream. Within a process, a phase has returned for all
/// devices before the next is called for any; the devices' calls may come from one thread or from one each. Other work
/// may be issued between phases. Between one exchange's `send` and its `receive`, no other is started.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// From this point in `stream` on, the device's targets may be overwritten.
  ///
  /// Skipped, by all devices alike, when that is implied: when every sender has already waited, in an earlier
  /// `receive`, for a `send` that its receiver issued after the last use of these targets. Alternating between the
  /// exchanges of two buffers with symmetric neighbours implies it. Scratch memory that belongs to one Exchange is
  /// protected in the same way as its targets.
  virtual void open(int local, const Stream& stream) = 0;
  /// At this point in `stream` the device's sources hold their data. Does not block the host.
  virtual void send(int local, const Stream& stream) = 0;
  /// Work issued to `stream` after this sees the device's targets filled. It may overwrite the device's sources if the
  /// exchange was opened, and otherwise once the next exchange has been received. May block the host, up to the
  /// deadline.
  virtual void receive(int local, const Stream& stream) = 0;
};

/// Contiguous bytes on their way to or from another rank.
struct Parcel {
  int rank;  ///< the other end
  std::span<std::byte> data;
};

/// Moves parcels between ranks without preparation, for traffic whose sizes and addresses change from call to call.
class Courier {
 public:
  virtual ~Courier() = default;

  /// Whether parcels must lie in pinned memory. If not, they lie in any memory of the rank's device.
  [[nodiscard]] virtual bool needs_pinned_memory() const = 0;
  /// In the order of `stream`; may block the host, up to the deadline. Parcels between two ranks match in order. The
  /// stream's work must finish before the courier is destroyed.
  virtual void deliver(std::span<const Parcel> outgoing, std::span<const Parcel> incoming, const Stream& stream) = 0;
};

/// A mechanism that moves data between the devices of one team. Every rank makes the same calls with the same
/// arguments, from inside ProcessGroup::collectively, and errors are thrown on all of them.
class Transport {
 public:
  virtual ~Transport() = default;

  /// `bytes` has an entry for each device of the team, which may be 0. Blocks are aligned to 256 bytes and ready to
  /// use.
  [[nodiscard]] virtual std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) = 0;

  /// `messages` are those of the whole team, between memory from this transport, which outlives the exchange. Does the
  /// slow parts now: checks links, enables access, connects peers and allocates scratch. Throws Unavailable, naming the
  /// pair, if a link that they need cannot carry this transport.
  [[nodiscard]] virtual std::unique_ptr<Exchange> prepare(std::span<const Message> messages) = 0;

  /// Every rank's `mine`, in rank order, for transports that carry reductions themselves. Empty if this one does not.
  [[nodiscard]] virtual std::vector<double> all_gather(std::span<const double> /*mine*/) { return {}; }

  /// Null if this transport has none.
  [[nodiscard]] virtual std::unique_ptr<Courier> make_courier() { return nullptr; }

  /// What really moves the data, such as "MPI, staged through pinned memory".
  [[nodiscard]] virtual std::string describe() const = 0;
};

}  // namespace yoke::detail
