#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

/// The copies that a stream's device cannot make alone. They run in side streams of the devices that can, which fork
/// from the stream and join it again. The streams and pinned buffers are kept for the next such copy.
class Staging {
 public:
  static Staging& of(const Stream& stream);

  /// Has `other`, which reaches both sides, make the copy.
  void delegate(const BoxCopy& box, const Stream& stream, const Device& other);
  /// Has `reader` fill one pinned slot while `writer` empties the other.
  void pipeline(const BoxCopy& box, const Stream& stream, const Device& reader, const Device& writer);

 private:
  struct Slot {
    Event filled;
    Event emptied;
  };
  struct Lane {
    Device reader;
    Device writer;
    std::vector<Buffer> pinned;  ///< the last is in use; copies in flight may still use those that it outgrew
    Slot slots[2];
    Event forked;
    std::optional<Stream> reading;  ///< empty where the caller's stream does that half
    std::optional<Stream> writing;
  };

  Lane& lane_for(const Stream& stream, const Device& reader, const Device& writer);

  std::mutex mutex_;
  std::list<Lane> lanes_;
  std::vector<Stream> delegates_;
};

}  // namespace yoke::detail
