#pragma once

// How the cuda back end's two fused kernels move their lanes: between threads, and by way of shared memory.

#include <yoke/stencil/detail/device/lane.cuh>

namespace yoke::detail {

/// Tells the compiler that a value is the same across the warp, so that loops which depend on it use uniform registers.
__device__ __forceinline__ int uniform(int value) { return __shfl_sync(all_warp_lanes, value, 0); }

/// Hides how a value was computed, so that the compiler keeps it in a register and does not recompute it in every
/// iteration of a loop.
__device__ __forceinline__ int keep_in_register(int value) { return __shfl_xor_sync(all_warp_lanes, value, 0); }

__device__ __forceinline__ std::byte* block_memory() {
  extern __shared__ __align__(16) std::byte dynamic_shared[];
  return dynamic_shared;
}

/// The block's barrier. Unlike `__syncthreads`, its warps may reach it in different branches.
__device__ __forceinline__ void sync_warps() { asm volatile("barrier.sync 0;" ::: "memory"); }

/// Loads a lane of a field that the kernel does not write. The compiler may move such a load above stores and barriers.
template <int Width, class T>
__device__ __forceinline__ Lane<T, Width> load_constant_lane(const T* first) {
  if constexpr (sizeof(Lane<T, Width>) == 16 && alignof(Lane<T, Width>) == 16) {
    Lane<unsigned, 4> words;
    asm("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];"
        : "=r"(words.cells[0]), "=r"(words.cells[1]), "=r"(words.cells[2]), "=r"(words.cells[3])
        : "l"(__cvta_generic_to_global(first)));
    return __builtin_bit_cast(Lane<T, Width>, words);
  } else {
    return load_lane<Width>(first);
  }
}

template <class T, int Width>
__device__ __forceinline__ Lane<T, quad_cells> quad_of(const Lane<T, Width>& lane, int quad) {
  Lane<T, quad_cells> part;
#pragma unroll
  for (int i = 0; i < quad_cells; ++i) part.cells[i] = lane.cells[quad * quad_cells + i];
  return part;
}

template <class T, int Width, int Cells>
__device__ __forceinline__ void set_quad(Lane<T, Width>& lane, int quad, const Lane<T, Cells> part) {
#pragma unroll
  for (int i = 0; i < Cells; ++i) lane.cells[quad * quad_cells + i] = part.cells[i];
}

/// Starts a copy into shared memory, as part of the thread's next `commit_copies`. Before Ampere it is done at once.
template <class T, int Width>
__device__ __forceinline__ void copy_async(Lane<T, Width>& to, const T* first) {
#if YOKE_PTX >= 800
  constexpr int word = alignof(Lane<T, Width>);
#pragma unroll
  for (int byte = 0; byte < static_cast<int>(sizeof to); byte += word) {
    const auto target = static_cast<unsigned>(__cvta_generic_to_shared(reinterpret_cast<std::byte*>(&to) + byte));
    const std::byte* source = reinterpret_cast<const std::byte*>(first) + byte;
    if constexpr (word == 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, 16;" ::"r"(target), "l"(source) : "memory");
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %2;" ::"r"(target), "l"(source), "n"(word) : "memory");
    }
  }
#else
  to = load_lane<Width>(first);
#endif
}

__device__ __forceinline__ void commit_copies() {
#if YOKE_PTX >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

/// Waits until at most `Pending` of the thread's committed groups of copies are still in flight.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
#if YOKE_PTX >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending));
#endif
}

/// The value that the lane `Distance` to the right holds; to the left if that is negative.
template <int Distance, class T>
__device__ __forceinline__ T from_lane(const T& value) {
  unsigned words[ceil_div(sizeof(T), sizeof(unsigned))] = {};
  std::memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned& word : words) {
    word = Distance > 0 ? __shfl_down_sync(all_warp_lanes, word, Distance)
                        : __shfl_up_sync(all_warp_lanes, word, -Distance);
  }
  T result;
  std::memcpy(&result, words, sizeof(T));
  return result;
}

/// `first` where the mask is all ones, and `second` where it is zero.
template <class T>
__device__ __forceinline__ T blend(unsigned mask, const T& first, const T& second) {
  unsigned words[2][ceil_div(sizeof(T), sizeof(unsigned))] = {};
  std::memcpy(words[0], &first, sizeof(T));
  std::memcpy(words[1], &second, sizeof(T));
#pragma unroll
  for (unsigned w = 0; w < sizeof words[0] / sizeof(unsigned); ++w)
    asm("lop3.b32 %0, %1, %0, %2, 0xCA;" : "+r"(words[0][w]) : "r"(mask), "r"(words[1][w]));
  T result;
  std::memcpy(&result, words[0], sizeof(T));
  return result;
}

}  // namespace yoke::detail
