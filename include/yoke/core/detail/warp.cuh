#pragma once

// Warp-level primitives for both vendors' GPUs. `among` has a bit for each lane that takes part, and `width` divides
// the hardware's lanes into independent groups.

#include <yoke/core/detail/warp.hpp>
#include <yoke/core/function.hpp>

namespace yoke::detail {

#ifdef YOKE_AMD

// The lanes of a wavefront run in lockstep, so a shuffle needs no mask. A 64-lane wavefront is treated as two warps,
// which may be in different branches. That is safe because neither ever reads the other's lanes.

template <class T>
__device__ __forceinline__ T shuffle(T value, int lane, int width = warp_lanes, unsigned /*among*/ = all_warp_lanes) {
  return __shfl(value, lane, width);
}
template <class T>
__device__ __forceinline__ T shuffle_up(T value, unsigned distance, int width = warp_lanes) {
  return __shfl_up(value, distance, width);
}
template <class T>
__device__ __forceinline__ T shuffle_down(T value, unsigned distance, int width = warp_lanes) {
  return __shfl_down(value, distance, width);
}
template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int bits) {
  return __shfl_xor(value, bits, warp_lanes);
}

__device__ __forceinline__ unsigned ballot(bool vote, unsigned among = all_warp_lanes) {
  return static_cast<unsigned>(__ballot(vote) >> (__lane_id() & warp_lanes)) & among;
}
__device__ __forceinline__ bool any_lane(bool vote, unsigned among = all_warp_lanes) {
  return ballot(vote, among) != 0;
}

/// Orders the lanes' accesses to memory.
__device__ __forceinline__ void sync_lanes() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#else

template <class T>
__device__ __forceinline__ T shuffle(T value, int lane, int width = warp_lanes, unsigned among = all_warp_lanes) {
  return __shfl_sync(among, value, lane, width);
}
template <class T>
__device__ __forceinline__ T shuffle_up(T value, unsigned distance, int width = warp_lanes) {
  return __shfl_up_sync(all_warp_lanes, value, distance, width);
}
template <class T>
__device__ __forceinline__ T shuffle_down(T value, unsigned distance, int width = warp_lanes) {
  return __shfl_down_sync(all_warp_lanes, value, distance, width);
}
template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int bits) {
  return __shfl_xor_sync(all_warp_lanes, value, bits);
}

__device__ __forceinline__ unsigned ballot(bool vote, unsigned among = all_warp_lanes) {
  return __ballot_sync(among, vote);
}
__device__ __forceinline__ bool any_lane(bool vote, unsigned among = all_warp_lanes) {
  return __any_sync(among, vote) != 0;
}

__device__ __forceinline__ void sync_lanes() { __syncwarp(); }

#endif

/// A mask of the lanes whose `word` has the same lowest `Bits` bits as this lane's. For a few bits, one ballot for each
/// is faster than NVIDIA's match instruction.
template <int Bits, class Word>
__device__ __forceinline__ unsigned lanes_with_same_bits(Word word, unsigned among = all_warp_lanes) {
  unsigned lanes = among;
#pragma unroll
  for (int bit = 0; bit < Bits; ++bit) {
    const bool set = (word & (Word{1} << bit)) != 0;
    const unsigned votes = ballot(set, among);
    lanes &= set ? votes : ~votes;
  }
  return lanes;
}

template <class Word>
__device__ __forceinline__ unsigned lanes_with_same(Word word, unsigned among) {
#if YOKE_PTX
  return __match_any_sync(among, word);
#else
  return lanes_with_same_bits<8 * sizeof(Word)>(word, among);
#endif
}

__device__ __forceinline__ unsigned warp_sum(unsigned mine) {
#if YOKE_PTX >= 800
  return __reduce_add_sync(all_warp_lanes, mine);
#else
  for (int bits = 1; bits < warp_lanes; bits *= 2) mine += shuffle_xor(mine, bits);
  return mine;
#endif
}

__device__ __forceinline__ unsigned warp_max(unsigned mine) {
#if YOKE_PTX >= 800
  return __reduce_max_sync(all_warp_lanes, mine);
#else
  for (int bits = 1; bits < warp_lanes; bits *= 2) {
    const unsigned theirs = shuffle_xor(mine, bits);
    mine = theirs > mine ? theirs : mine;
  }
  return mine;
#endif
}

}  // namespace yoke::detail
