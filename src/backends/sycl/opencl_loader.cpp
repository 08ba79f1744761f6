#include <filesystem>
#include <string_view>

#include <dlfcn.h>
#include <link.h>

#include "backends/sycl/opencl_loader.hpp"

namespace yoke::sycl_backend {

bool load_bundled_opencl() noexcept {
  const char* runtime = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        if (std::string_view(library->dlpi_name).find("/libsycl.so") == std::string_view::npos) return 0;
        *static_cast<const char**>(found) = library->dlpi_name;
        return 1;
      },
      static_cast<void*>(&runtime));
  if (runtime == nullptr) return false;
  return dlopen(std::filesystem::path(runtime).replace_filename("libOpenCL.so.1").c_str(), RTLD_LAZY) != nullptr;
}

}  // namespace yoke::sycl_backend
