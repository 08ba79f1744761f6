#include <utility>

#include <dlfcn.h>
#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "core/shared_library.hpp"

namespace yoke::detail {

SharedLibrary::SharedLibrary(std::string title, const std::vector<std::string>& files, const std::string& remedy)
    : title_(std::move(title)) {
  std::string first_cause;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW);
    if (handle_ != nullptr) return;
    if (first_cause.empty()) first_cause = dlerror();
  }
  throw Unavailable(
      fmt::format("{} cannot be loaded ({}){}{}", title_, first_cause, remedy.empty() ? "" : "; ", remedy));
}

SharedLibrary SharedLibrary::program() { return SharedLibrary(RTLD_DEFAULT); }

std::optional<SharedLibrary> SharedLibrary::if_loaded(const char* file) {
  void* handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? std::optional(SharedLibrary(handle)) : std::nullopt;
}

std::filesystem::path SharedLibrary::file_of(const char* name) const {
  const void* address = address_of(name);
  Dl_info origin{};
  return address != nullptr && dladdr(address, &origin) != 0 ? origin.dli_fname : "";
}

void* SharedLibrary::address_of(const char* name) const { return dlsym(handle_, name); }

void SharedLibrary::refuse(const char* name) const {
  throw Unavailable(fmt::format("{} is too old: it lacks {}", title_, name));
}

}  // namespace yoke::detail
