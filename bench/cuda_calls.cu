#include <yoke/core/error.hpp>
#include <yoke/runtime/parallel.hpp>

#include "cuda_calls.hpp"
#include "gpu_runtime.cuh"

namespace yoke::bench {
namespace {

struct StoreWord {
  int* word;

  YOKE_FUNCTION void operator()(std::int64_t /*index*/) const { *word = 1; }
};

__global__ void store_word(int* word) { *word = 1; }

void check(cudaError_t result) {
  if (result != cudaSuccess) throw DeviceError(cudaGetErrorString(result));
}

void bare_copy(void* to, const void* from, std::size_t bytes, const Stream& stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream.native())));
}

void bare_launch(int* word, const Stream& stream) {
  store_word<<<1, 1, 0, static_cast<cudaStream_t>(stream.native())>>>(word);
  check(cudaGetLastError());
}

void yoke_launch(int* word, const Stream& stream) { parallel_for(stream, 1, StoreWord{word}); }

}  // namespace

const CudaCalls& cuda_calls() {
  static constexpr CudaCalls calls{bare_copy, bare_launch, yoke_launch};
  return calls;
}

}  // namespace yoke::bench
