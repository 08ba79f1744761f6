#pragma once

#include <vector>

#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

/// Copies `values` to a new buffer on the stream's device, and waits for the copy.
template <class T>
Buffer upload(const std::vector<T>& values, const Stream& stream) {
  Buffer buffer(stream.device(), values.size() * sizeof(T));
  copy(buffer.data(), values.data(), buffer.size_bytes(), stream);
  stream.sync();
  return buffer;
}

}  // namespace yoke::detail
