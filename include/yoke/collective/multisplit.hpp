#pragma once

// Stable partitions of a device's array by a functor, which is copied to the device. `way_of(key)` is a const
// YOKE_FUNCTION that returns a number below `ways`. It is pure, and is called twice for each key. A file that nvcc or a
// SYCL compiler compiles splits on any device; one that a host compiler does splits on cpu and sim devices.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include <yoke/collective/detail/split.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/function.hpp>
#include <yoke/runtime/memory.hpp>
#include <yoke/runtime/stream.hpp>

namespace yoke {

/// The scratch memory of multisplits on one device, and the counts of the latest. On a GPU it starts at 3 MiB, and
/// grows by about a byte for each way and thousand keys; the host then waits for the last multisplit.
class MultisplitScratch {
 public:
  static constexpr int max_ways = detail::max_split_ways;

  explicit MultisplitScratch(const Device& device) : state_(device) {}

  /// How many keys went each way. Waits only until they are counted, so the host can act while they are being moved.
  /// Throws InputError if the functor returned a way that does not exist.
  [[nodiscard]] std::vector<std::size_t> counts() const { return state_.counts(); }
  /// Of the device's memory.
  [[nodiscard]] std::size_t size_bytes() const { return state_.size_bytes(); }

  [[nodiscard]] detail::SplitState& state() { return state_; }

 private:
  detail::SplitState state_;
};

/// Stands for the values 0, 1, 2 and so on. Split with these, each key comes with the index that it had.
struct Positions {
  YOKE_FUNCTION std::size_t operator[](std::size_t index) const { return index; }
};

inline namespace YOKE_COMPILER_NAMESPACE {

/// Writes the keys of way 0 to `keys_out`, then those of way 1, and so on, each with its value and in the order that
/// they had. `values` is a pointer, or Positions, which must all fit `Value`. Outputs must not overlap inputs. Does not
/// block the host.
template <class Key, class Values, class Value, class WayOf>
void multisplit(const Stream& stream, std::size_t count, const Key* keys, Values values, Key* keys_out,
                Value* values_out, int ways, const WayOf& way_of, MultisplitScratch& scratch) {
  if constexpr (std::is_same_v<Values, Positions> && std::is_arithmetic_v<Value>) {
    constexpr int bits = std::numeric_limits<Value>::digits;
    if (bits < 64 && count > std::size_t{1} << bits % 64) {
      throw InputError("the positions of " + std::to_string(count) + " keys need more than " + std::to_string(bits) +
                       " bits; give a multisplit wider values");
    }
  }
  detail::split(stream, detail::SplitArrays<Key, Values, Value>{count, keys, values, keys_out, values_out}, ways,
                way_of, scratch.state());
}

/// The same for keys alone.
template <class Key, class WayOf>
void multisplit(const Stream& stream, std::size_t count, const Key* keys, Key* keys_out, int ways, const WayOf& way_of,
                MultisplitScratch& scratch) {
  detail::split(stream, detail::SplitArrays<Key>{count, keys, {}, keys_out, nullptr}, ways, way_of, scratch.state());
}

}  // namespace YOKE_COMPILER_NAMESPACE
}  // namespace yoke
