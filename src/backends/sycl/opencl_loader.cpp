#include <filesystem>
#include <string_view>

#include <link.h>

#include <yoke/core/error.hpp>

#include "backends/sycl/opencl_loader.hpp"
#include "core/shared_library.hpp"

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
  try {
    const detail::SharedLibrary opencl("OpenCL", {std::filesystem::path(runtime).replace_filename("libOpenCL.so.1")});
    return true;
  } catch (const Unavailable&) {
    return false;
  }
}

}  // namespace yoke::sycl_backend
