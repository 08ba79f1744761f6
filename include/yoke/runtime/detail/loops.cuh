#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include <yoke/core/size.hpp>
#include <yoke/runtime/detail/fold.hpp>
#include <yoke/runtime/detail/launch.hpp>

namespace yoke::detail {

inline constexpr int loop_threads = fold_lanes;

template <class Body>
__global__ void __launch_bounds__(loop_threads) for_kernel(const std::int64_t count, const Body body) {
  const std::int64_t stride = std::int64_t{gridDim.x} * loop_threads;
  for (std::int64_t index = std::int64_t{blockIdx.x} * loop_threads + threadIdx.x; index < count; index += stride) {
    body(index);
  }
}

template <class Fold>
__global__ void __launch_bounds__(loop_threads) fold_kernel(const Fold fold) {
  using Value = Fold::Value;
  alignas(Value) __shared__ unsigned char storage[fold_lanes * sizeof(Value)];  // a Value may have a constructor
  Value* lanes = reinterpret_cast<Value*>(storage);
  const unsigned lane = threadIdx.x;

  Value mine = fold.identity;
#pragma unroll 4
  for (std::int64_t index = std::int64_t{blockIdx.x} * fold_lanes + lane; index < fold.count;
       index += fold.blocks * fold_lanes) {
    const Value term = fold.term(index);
    mine = fold.combine(mine, term);
  }
  lanes[lane] = mine;
  for (unsigned half = fold_lanes / 2; half > 0; half /= 2) {
    __syncthreads();
    if (lane < half) lanes[lane] = fold.combine(lanes[lane], lanes[lane + half]);
  }
  if (lane == 0) fold.results[blockIdx.x] = lanes[0];
}

template <class... Parameters>
void launch_loop(const Stream& stream, std::span<const MemoryAccess> accesses, std::int64_t blocks, const void* kernel,
                 Parameters... parameters) {
  for (const MemoryAccess& access : accesses) check_kernel_reaches(stream.device(), access.data);
  void* arguments[] = {&parameters...};
  launch(stream, GpuKernel{kernel, {loop_threads, 1, 1}}, {static_cast<unsigned>(blocks), 1, 1}, arguments);
}

template <class Body>
void launch_for_on_gpu(const Stream& stream, std::int64_t count, const Body& body,
                       std::span<const MemoryAccess> accesses) {
  constexpr std::int64_t most_blocks = std::int64_t{1} << 16;
  launch_loop(stream, accesses, std::min(ceil_div<std::int64_t>(count, loop_threads), most_blocks),
              reinterpret_cast<const void*>(for_kernel<Body>), count, body);
}

template <class Fold>
void launch_fold_on_gpu(const Stream& stream, const Fold& fold, std::span<const MemoryAccess> accesses) {
  launch_loop(stream, accesses, fold.blocks, reinterpret_cast<const void*>(fold_kernel<Fold>), fold);
}

}  // namespace yoke::detail
