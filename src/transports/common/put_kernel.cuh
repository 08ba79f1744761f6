#pragma once

#include <cuda/ptx>

#include "transports/common/put_round.hpp"

namespace yoke::detail {

/// Spins until `arrived()`. After the deadline it reports `rank` to the host, which ends the process. It keeps spinning
/// meanwhile, because returning would let later work use data that never arrived. If ranks share a GPU, the awaited
/// rank gets to run when the driver ends this rank's time slice.
template <class Arrived>
__device__ void await(Arrived arrived, int rank, const Alarm& alarm) {
  if (arrived()) return;
  const std::uint64_t start = ::cuda::ptx::get_sreg_globaltimer();
  while (!arrived()) {
    if (::cuda::ptx::get_sreg_globaltimer() - start > alarm.patience_ns) {
      *static_cast<volatile int*>(alarm.silent_rank) = rank;
    }
  }
}

/// The block's threads copy as many whole `Word`s as the put holds, through `store`, or none if it is misaligned.
/// Returns the part of the put that remains.
template <class Word, class Store>
__device__ Put put_words(const Put& put, Store store) {
  const auto addresses = reinterpret_cast<std::uintptr_t>(put.to) | reinterpret_cast<std::uintptr_t>(put.from);
  const std::size_t words = addresses % sizeof(Word) == 0 ? put.bytes / sizeof(Word) : 0;
  auto* to = reinterpret_cast<Word*>(put.to);
  const auto* from = reinterpret_cast<const Word*>(put.from);
  for (std::size_t i = threadIdx.x; i < words; i += put_threads) store(to + i, from[i]);
  const std::size_t done = words * sizeof(Word);
  return {put.to + done, put.from + done, put.bytes - done, put.rank};
}

/// Does a whole exchange in one launch. Each block makes one put, and the last block to finish signals the partners and
/// waits for them. `Link::signal` must order all earlier puts before the flag.
///
/// The wait cannot deadlock. Within this GPU, only the last block spins, after all the others have made their puts, so
/// it keeps none of them from being scheduled. Between ranks, partnership is mutual and each rank signals all its
/// partners before it waits for any, so the waits form no cycle. Flags only increase and are compared with >=, so a
/// partner that has already gone on to the next step still counts as arrived.
template <class Link>
__global__ void put_and_meet(const PutRound round) {
  if (blockIdx.x < round.put_count) Link::put(round.puts[blockIdx.x]);

  __shared__ bool is_last;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(round.finished_blocks, gridDim.x - 1) == gridDim.x - 1;
    if (is_last) __threadfence();
  }
  __syncthreads();
  if (!is_last) return;

  for (unsigned i = threadIdx.x; i < round.partner_count; i += put_threads) Link::signal(round.partners[i], round.step);
  __syncthreads();
  for (unsigned i = threadIdx.x; i < round.partner_count; i += put_threads) {
    const Partner partner = round.partners[i];
    await([&] { return Link::has_reached(partner, round.step); }, partner.rank, round.alarm);
  }
}

}  // namespace yoke::detail
