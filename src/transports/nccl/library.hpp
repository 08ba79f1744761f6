#pragma once

#include <string_view>

#include <nccl.h>

namespace yoke::detail {

/// NCCL's calls, looked up at run time so that a program starts without the library.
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
  decltype(&ncclMemAlloc) allocate;
  decltype(&ncclMemFree) release;
  decltype(&ncclCommRegister) register_buffer;
  decltype(&ncclCommDeregister) deregister_buffer;
  decltype(&ncclGroupStart) group_start;
  decltype(&ncclGroupEnd) group_end;
  decltype(&ncclSend) send;
  decltype(&ncclRecv) receive;

 private:
  NcclLibrary();
};

}  // namespace yoke::detail
