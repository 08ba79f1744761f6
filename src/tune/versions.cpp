#include <fmt/core.h>

#include "runtime/library_version.hpp"
#include "tune/versions.hpp"

namespace yoke::detail {

std::string mpi_version() {
  return library_version<int(char*, int*)>(SharedLibrary::program(), "MPI_Get_library_version", [](auto* get) {
    std::string text(8192, '\0');  // the standard ABI's MPI_MAX_LIBRARY_VERSION_STRING, and MPICH's; Open MPI's is less
    int length = 0;
    get(text.data(), &length);
    return text.substr(0, text.find_first_of({',', '\n', '\0'}));
  });
}

std::string nccl_version() {
  const std::optional<SharedLibrary> nccl = SharedLibrary::if_loaded("libnccl.so.2");
  return library_version<int(int*)>(nccl ? nccl : SharedLibrary::if_loaded("librccl.so.1"), "ncclGetVersion",
                                    [](auto* get) {
                                      int code = 0;
                                      get(&code);
                                      return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
                                    });
}

std::string nvshmem_version() {
  return library_version<void(int*, int*, int*)>(SharedLibrary::if_loaded("libnvshmem_host.so.3"),
                                                 "nvshmemx_vendor_get_version_info", [](auto* get) {
                                                   int major = 0;
                                                   int minor = 0;
                                                   int patch = 0;
                                                   get(&major, &minor, &patch);
                                                   return fmt::format("{}.{}.{}", major, minor, patch);
                                                 });
}

}  // namespace yoke::detail
