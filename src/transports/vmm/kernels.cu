#include <algorithm>
#include <array>

#include <cuda/atomic>

#include <yoke/runtime/detail/launch.hpp>

#include "transports/common/put_kernel.cuh"
#include "transports/vmm/kernels.hpp"

namespace yoke::detail {
namespace {

using Flag = ::cuda::atomic_ref<std::uint64_t, ::cuda::thread_scope_system>;

struct MappedStores {
  static __device__ void put(Put put) {
    const auto store = [](auto* to, auto word) { *to = word; };
    put = put_words<uint4>(put, store);
    put = put_words<std::uint32_t>(put, store);
    put_words<std::uint8_t>(put, store);
  }

  static __device__ void signal(const Partner& partner, std::uint64_t step) {
    Flag(*partner.their_flag).store(step, ::cuda::memory_order_release);
  }

  static __device__ bool has_reached(const Partner& partner, std::uint64_t step) {
    return Flag(*partner.our_flag).load(::cuda::memory_order_acquire) >= step;
  }
};

__device__ void store_to_everyone([[maybe_unused]] std::uint64_t* address, [[maybe_unused]] std::uint64_t word) {
  NV_IF_ELSE_TARGET(
      NV_PROVIDES_SM_90,
      (asm volatile("multimem.st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");), (__trap();))
}

/// Orders the block's earlier accesses before its later ones, whether they use the multicast address or the rank's own.
__device__ void fence_both_addresses() {
  NV_IF_TARGET(NV_PROVIDES_SM_90, (asm volatile("fence.proxy.alias;" :: : "memory");))
  __threadfence_system();
  __syncthreads();
}

__global__ void multicast_gather(const GatherRound round) {
  for (unsigned i = threadIdx.x; i < round.count; i += put_threads) {
    store_to_everyone(round.everyone_slots + (round.rank * round.count) + i, round.mine[i]);
  }
  fence_both_addresses();
  if (threadIdx.x == 0) {
    __threadfence_system();
    store_to_everyone(round.everyone_flags + round.rank, round.step);
  }
  __syncthreads();
  for (unsigned rank = threadIdx.x; rank < round.ranks; rank += put_threads) {
    const Partner partner{.our_flag = round.own_flags + rank};
    await([&] { return MappedStores::has_reached(partner, round.step); }, static_cast<int>(rank), round.alarm);
  }
  fence_both_addresses();
  for (unsigned i = threadIdx.x; i < round.ranks * round.count; i += put_threads) round.all[i] = round.own_slots[i];
}

template <class Round>
void launch_blocks(void (*kernel)(Round), unsigned blocks, Round round, const Stream& stream) {
  std::array<void*, 1> arguments{&round};
  launch(stream, {.function = reinterpret_cast<const void*>(kernel), .block = {put_threads, 1, 1}}, {blocks, 1, 1},
         arguments);
}

}  // namespace

void launch_mapped_puts(const PutRound& round, const Stream& stream) {
  launch_blocks(put_and_meet<MappedStores>, std::max(round.put_count, 1U), round, stream);
}

bool has_multicast_kernel(const Device& device) {
  const ScopedDevice current(device);
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, multicast_gather) == cudaSuccess && attributes.ptxVersion >= 90;
}

void launch_multicast_gather(const GatherRound& round, const Stream& stream) {
  launch_blocks(multicast_gather, 1, round, stream);
}

}  // namespace yoke::detail
