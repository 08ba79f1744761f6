#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "core/shared_library.hpp"
#include "transports/nccl/library.hpp"

namespace yoke::detail {

NcclLibrary::NcclLibrary() {
  const SharedLibrary library(YOKE_NCCL_TITLE, {YOKE_NCCL_NAME, YOKE_NCCL_LIBRARY},
                              "add its folder to LD_LIBRARY_PATH");
  library.bind(error_string, "ncclGetErrorString");
  library.bind(last_error, "ncclGetLastError");
  library.bind(get_unique_id, "ncclGetUniqueId");
  library.bind(init_rank, "ncclCommInitRank");
  library.bind(destroy, "ncclCommDestroy");
  library.bind(abort, "ncclCommAbort");
  library.bind(async_error, "ncclCommGetAsyncError");
  library.bind(group_start, "ncclGroupStart");
  library.bind(group_end, "ncclGroupEnd");
  library.bind(send, "ncclSend");
  library.bind(receive, "ncclRecv");
  if (library.find<void>("ncclMemAlloc") == nullptr) return;
  library.bind(allocate, "ncclMemAlloc");
  library.bind(release, "ncclMemFree");
  library.bind(register_buffer, "ncclCommRegister");
  library.bind(deregister_buffer, "ncclCommDeregister");
}

const NcclLibrary& NcclLibrary::get() {
  static const NcclLibrary library;
  return library;
}

void NcclLibrary::check(ncclResult_t result, std::string_view call) const {
  if (result == ncclSuccess) return;
  throw DeviceError(fmt::format("{} failed: {}: {}", call, error_string(result), last_error(nullptr)));
}

}  // namespace yoke::detail
