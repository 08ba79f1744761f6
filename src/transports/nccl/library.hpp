#pragma once

#include <string_view>

#ifdef __HIP_PLATFORM_AMD__
#include <rccl/rccl.h>
#else
#include <nccl.h>
#endif

namespace yoke::detail {

#ifdef __HIP_PLATFORM_AMD__
using NcclStream = hipStream_t;
#else
using NcclStream = cudaStream_t;
#endif

/// The calls of NCCL, or of AMD's RCCL, looked up at run time so that a program starts without the library.
struct NcclLibrary {
  /// Loads it once. Throws Unavailable if it is missing or too old.
  static const NcclLibrary& get();

  /// Throws DeviceError on failure.
  void check(ncclResult_t result, std::string_view call) const;

  decltype(&ncclGetErrorString) error_string;
  decltype(&ncclGetLastError) last_error;
  decltype(&ncclGetUniqueId) get_unique_id;
  decltype(&ncclCommInitRank) init_rank;
  decltype(&ncclCommDestroy) destroy;
  decltype(&ncclCommAbort) abort;
  decltype(&ncclCommGetAsyncError) async_error;
  decltype(&ncclGroupStart) group_start;
  decltype(&ncclGroupEnd) group_end;
  decltype(&ncclSend) send;
  decltype(&ncclRecv) receive;
  // Null before version 2.19.
  ncclResult_t (*allocate)(void** data, std::size_t bytes) = nullptr;
  ncclResult_t (*release)(void* data) = nullptr;
  ncclResult_t (*register_buffer)(ncclComm_t comm, void* data, std::size_t bytes, void** handle) = nullptr;
  ncclResult_t (*deregister_buffer)(ncclComm_t comm, void* handle) = nullptr;

 private:
  NcclLibrary();
};

}  // namespace yoke::detail
