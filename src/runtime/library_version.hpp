#pragma once

#include <filesystem>
#include <string>

#include <fmt/core.h>

#include "core/shared_library.hpp"

namespace yoke::detail {

/// Describes the version of a library that this process has loaded, such as "2.27.7 in libnccl.so.2 (429634192 bytes)".
/// The file's name and size tell builds of one version apart. `ask` receives the library's function `name`, and returns
/// the version.
template <class Function>
std::string library_version(const std::optional<SharedLibrary>& library, const char* name,
                            std::string (*ask)(Function*)) {
  Function* function = library ? library->find<Function>(name) : nullptr;
  if (function == nullptr) return "linked statically";
  std::error_code removed;
  const std::filesystem::path file = std::filesystem::canonical(library->file_of(name), removed);
  return fmt::format("{} in {} ({} bytes)", ask(function), file.filename().string(),
                     std::filesystem::file_size(file, removed));
}

}  // namespace yoke::detail
