#pragma once

// A path functor's GPU kernel: one block for each chunk.

#include <yoke/montecarlo/detail/chunk.hpp>
#include <yoke/runtime/detail/launch.hpp>

namespace yoke::detail {

struct BlockBarrier {
  YOKE_FUNCTION void operator()() const {
#ifdef YOKE_GPU_CODE
    __syncthreads();
#endif
  }
};

template <class Path>
__global__ void __launch_bounds__(chunk_lanes) chunk_kernel(const PathLaunch launch) {
  __shared__ double records[chunk_lanes * moments_size(path_values<Path>)];
  run_chunk_in_block<Path>(launch, blockIdx.x, threadIdx.x, records, BlockBarrier{});
}

template <class Path>
void launch_chunks_on_gpu(const Stream& stream, PathLaunch launch) {
  void* arguments[] = {&launch};
  detail::launch(stream, GpuKernel{reinterpret_cast<const void*>(chunk_kernel<Path>), {chunk_lanes, 1, 1}},
                 {static_cast<unsigned>(launch.chunks()), 1, 1}, arguments);
}

}  // namespace yoke::detail
