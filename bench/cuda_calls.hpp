#pragma once

// The calls that yoke's own are compared with. The bare ones need the stream's GPU to be the current device.

#include <cstddef>

#include <yoke/runtime/stream.hpp>

namespace yoke::bench {

struct CudaCalls {
  void (*bare_copy)(void* to, const void* from, std::size_t bytes, const Stream& stream);
  /// These two launch a kernel that stores one word.
  void (*bare_launch)(int* word, const Stream& stream);
  void (*yoke_launch)(int* word, const Stream& stream);
};

const CudaCalls& cuda_calls();

}  // namespace yoke::bench
