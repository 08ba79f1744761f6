#include <bit>

// <nvshmemx.h> would add the tile and collective interfaces, which are slow to compile.
// clang-format off
#include <nvshmem_host.h>
#include <host/nvshmemx_api.h>
#include <device/nvshmem_defines.h>
#include <device/nvshmemx_defines.h>
// clang-format on

#include "transports/common/put_kernel.cuh"
#include "transports/nvshmem/module.hpp"

namespace yoke::detail {
namespace {

struct NvshmemSignals {
  static __device__ void signal([[maybe_unused]] const Partner& partner, [[maybe_unused]] std::uint64_t step) {
    // NVSHMEM declares the device forms of these only in the device's pass of the compiler.
    NV_IF_TARGET(NV_IS_DEVICE,
                 (nvshmem_quiet(); nvshmemx_signal_op(partner.their_flag, step, NVSHMEM_SIGNAL_SET, partner.rank);))
  }

  static __device__ bool has_reached(const Partner& partner, std::uint64_t step) {
    return nvshmem_uint64_test(partner.our_flag, NVSHMEM_CMP_GE, step) != 0;
  }
};

struct ByBlocks : NvshmemSignals {
  static __device__ void put(const Put& put) { nvshmemx_putmem_nbi_block(put.to, put.from, put.bytes, put.rank); }
};

struct ByThreads : NvshmemSignals {
  static __device__ void put(Put put) {
    const int rank = put.rank;
    put = put_words<std::uint64_t>(put, [=](auto* to, auto word) { nvshmem_uint64_p(to, word, rank); });
    put = put_words<std::uint32_t>(put, [=](auto* to, auto word) { nvshmem_uint32_p(to, word, rank); });
    put_words<std::uint8_t>(put, [=](auto* to, auto word) { nvshmem_uint8_p(to, word, rank); });
  }
};

const char* make_id(YokeNvshmemId* id) {
  nvshmemx_uniqueid_t native = NVSHMEMX_UNIQUEID_INITIALIZER;
  if (nvshmemx_get_uniqueid(&native) != 0) return "nvshmemx_get_uniqueid failed";
  *id = std::bit_cast<YokeNvshmemId>(native);
  return nullptr;
}

// Kernels that wait normally need NVSHMEM's collective launch, which keeps all their blocks resident. A plain launch is
// safe here, because only the last block waits, after the rest have finished their puts. It also allows more blocks
// than fit on the GPU at once.
const char* launch(const PutRound* round, bool by_blocks, void* stream) {
  const auto kernel = by_blocks ? put_and_meet<ByBlocks> : put_and_meet<ByThreads>;
  kernel<<<round->put_count == 0 ? 1 : round->put_count, put_threads, 0, static_cast<cudaStream_t>(stream)>>>(*round);
  const cudaError_t result = cudaGetLastError();
  return result == cudaSuccess ? nullptr : cudaGetErrorString(result);
}

bool is_running() { return nvshmemx_init_status() >= NVSHMEM_STATUS_IS_INITIALIZED; }

const char* start(const YokeNvshmemId* id, int rank, int ranks) {
  // NVSHMEM keeps pointers to both.
  static auto native = std::bit_cast<nvshmemx_uniqueid_t>(*id);
  static nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  if (nvshmemx_set_attr_uniqueid_args(rank, ranks, &native, &attributes) != 0) return "NVSHMEM refused its unique id";
  return nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) == 0 ? nullptr : "nvshmemx_init_attr failed";
}

const char* allocate(std::size_t bytes, void** data) {
  *data = nvshmem_malloc(bytes);  // aligned to 512 bytes
  return *data != nullptr ? nullptr : "nvshmem_malloc failed";
}

void finish() { nvshmem_finalize(); }

}  // namespace
}  // namespace yoke::detail

const YokeNvshmem yoke_nvshmem_2{yoke::detail::make_id, yoke::detail::launch,   yoke::detail::is_running,
                                 yoke::detail::start,   yoke::detail::allocate, nvshmem_free,
                                 yoke::detail::finish};
