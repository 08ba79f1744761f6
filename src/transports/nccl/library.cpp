#include <dlfcn.h>
#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "transports/nccl/library.hpp"

namespace yoke::detail {
namespace {

template <class Function>
void look_up(void* library, Function& function, const char* name) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw Unavailable(fmt::format("libnccl.so.2 lacks {}; use NCCL 2.19 or later", name));
}

}  // namespace

NcclLibrary::NcclLibrary() {
  // The loader's choice comes first, so that a program that already has an NCCL does not get a second.
  void* library = dlopen("libnccl.so.2", RTLD_NOW);
  if (library == nullptr) library = dlopen(YOKE_NCCL_LIBRARY, RTLD_NOW);
  if (library == nullptr) throw Unavailable("libnccl.so.2 cannot be loaded; add its folder to LD_LIBRARY_PATH");
  look_up(library, error_string, "ncclGetErrorString");
  look_up(library, last_error, "ncclGetLastError");
  look_up(library, get_unique_id, "ncclGetUniqueId");
  look_up(library, init_rank, "ncclCommInitRank");
  look_up(library, destroy, "ncclCommDestroy");
  look_up(library, abort, "ncclCommAbort");
  look_up(library, async_error, "ncclCommGetAsyncError");
  look_up(library, allocate, "ncclMemAlloc");
  look_up(library, release, "ncclMemFree");
  look_up(library, register_buffer, "ncclCommRegister");
  look_up(library, deregister_buffer, "ncclCommDeregister");
  look_up(library, group_start, "ncclGroupStart");
  look_up(library, group_end, "ncclGroupEnd");
  look_up(library, send, "ncclSend");
  look_up(library, receive, "ncclRecv");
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
