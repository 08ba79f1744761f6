#pragma once

// What all GPU kernels build on: a thread's run of cells along x, and reductions across a warp.

#include <yoke/core/detail/warp.cuh>
#include <yoke/stencil/detail/device/program.hpp>
#include <yoke/stencil/detail/device/tilings.hpp>

namespace yoke::detail {

__device__ __forceinline__ bool has(unsigned mask, int bit) { return (mask & 1U << bit) != 0; }

/// A bit for each of the `Count` positions from `first` on that lies between `begin` and `end`.
template <int Count>
__device__ __forceinline__ unsigned cells_within(int first, int begin, int end) {
  const auto before = [first](int position) { return (1U << min(max(position - first, 0), Count)) - 1; };
  return before(end) & ~before(begin);
}

/// The widest access, up to 16 bytes, that evenly divides a run of this many bytes.
YOKE_FUNCTION constexpr int word_bytes(int bytes) { return (bytes | 16) & -(bytes | 16); }

/// `Width` neighbouring cells of a row, aligned so that they move by vector instructions.
template <class T, int Width>
struct alignas(word_bytes(Width * sizeof(T))) Lane {
  T cells[Width];
};

template <int Width, class T>
__device__ __forceinline__ Lane<T, Width> load_lane(const T* first) {
  return *reinterpret_cast<const Lane<T, Width>*>(first);
}

__device__ __forceinline__ void prefetch_to_l2([[maybe_unused]] const void* address) {
#if YOKE_PTX
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
}

template <class T, int Width>
__device__ __forceinline__ void store_lane(T* first, const Lane<T, Width>& lane) {
  *reinterpret_cast<Lane<T, Width>*>(first) = lane;
}

/// Stores the cells whose bits are set, one by one.
template <class T, int Width>
__device__ __forceinline__ void store_cells(T* first, const Lane<T, Width>& lane, unsigned mask) {
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    if (has(mask, i)) first[i] = lane.cells[i];
  }
}

template <class F, int... I>
__device__ __forceinline__ void for_each_index(F body, std::integer_sequence<int, I...>) {
  YOKE_INLINE_CALLS(body(Int<I>{}), ...);
}

/// Calls `body(Int<I>{})` for each operand I.
template <class P, class F>
__device__ __forceinline__ void for_each_operand(F body) {
  for_each_index(body, typename P::Sequence{});
}

/// Calls `body(number, op)` for each reduction.
template <class P, class F>
__device__ __forceinline__ void for_each_reduction(F body) {
  for_each_operand<P>([&]<int I>(Int<I>) {
    if constexpr (P::template At<I>::role == Role::reduction) {
      YOKE_INLINE_CALLS body(P::template slot<I>, P::template At<I>::op);
    }
  });
}

/// The warp's total, in every lane.
__device__ __forceinline__ Partial warp_total(ReduceOp op, Partial mine) {
#pragma unroll
  for (int distance = warp_lanes / 2; distance > 0; distance /= 2) {
    const Partial other{shuffle_xor(mine.value, distance), shuffle_xor(mine.magnitude, distance)};
    mine = combine(op, mine, other);
  }
  return mine;
}

/// The block's total, in its first thread.
template <int Threads>
__device__ __forceinline__ Partial block_total(ReduceOp op, Partial mine) {
  __shared__ Partial warps[Threads / warp_lanes];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  mine = warp_total(op, mine);
  __syncthreads();
  if (thread % warp_lanes == 0) warps[thread / warp_lanes] = mine;
  __syncthreads();
  for (int warp = 1; warp < Threads / warp_lanes && thread == 0; ++warp) mine = combine(op, mine, warps[warp]);
  return mine;
}

/// Each block adds up one reduction of one sweep, in a fixed order, and resets its partials for the next batch.
template <int Threads>
__global__ void __launch_bounds__(Threads)
    total_partials(Partial* ring, std::ptrdiff_t items, const YOKE_GRID_CONSTANT ReduceOps ops, Partial* totals) {
  const ReduceOp op = ops.at[blockIdx.x % ops.count];
  const Partial empty{identity(op), 0};
  Partial* partials = ring + blockIdx.x * items;
  Partial total = empty;
#pragma unroll 4
  for (std::ptrdiff_t item = threadIdx.x; item < items; item += Threads) {
    total = combine(op, total, partials[item]);
    partials[item] = empty;
  }
  total = block_total<Threads>(op, total);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

}  // namespace yoke::detail
