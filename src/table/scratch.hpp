#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <yoke/core/error.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

#include "table/kernels.hpp"

namespace yoke::detail::table {

/// Nothing if the device is full.
inline Buffer try_allocate(const Device& device, std::size_t bytes) {
  try {
    return {device, bytes};
  } catch (const OutOfMemory&) {
    return {};
  }
}

/// Scratch memory, a little of which is held from the start, so that a full device can still work in small steps.
class Workspace {
 public:
  explicit Workspace(Buffer least) : least_(std::move(least)) {}

  [[nodiscard]] std::byte* data() const { return in_use().data(); }
  [[nodiscard]] std::size_t room() const { return in_use().size_bytes(); }
  [[nodiscard]] std::size_t held_bytes() const { return least_.size_bytes() + larger_.size_bytes(); }

  void shrink() { larger_ = {}; }
  /// Frees the larger buffer, then takes the one that `allocate` returns. If that is empty, only the smallest remains.
  void enlarge(const auto& allocate) {
    shrink();
    larger_ = allocate();
  }

 private:
  [[nodiscard]] const Buffer& in_use() const { return larger_.size_bytes() > 0 ? larger_ : least_; }

  Buffer least_;
  Buffer larger_;
};

/// A few numbers that a stream's kernels add to.
class Counters {
 public:
  using Values = std::array<std::uint64_t, 3>;

  explicit Counters(const Stream& stream)
      : stream_(stream),
        on_device_(stream.device(), sizeof(Values)),
        on_host_(stream.device(), sizeof(Values), MemoryKind::pinned) {
    fill_bytes(on_device_.data(), std::byte{0}, sizeof(Values), stream_);
    stream_.sync();
  }

  [[nodiscard]] std::uint64_t* at(int index) const { return on_device_.data<std::uint64_t>() + index; }

  /// Waits for the stream, and leaves the counters at zero for its later work.
  [[nodiscard]] Values take() const {
    take_counters(stream_, at(0), on_host_.data<std::uint64_t>(), std::tuple_size_v<Values>);
    stream_.sync();
    return *on_host_.data<Values>();
  }

 private:
  Stream stream_;
  Buffer on_device_;
  Buffer on_host_;
};

}  // namespace yoke::detail::table
