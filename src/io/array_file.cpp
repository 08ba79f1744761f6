#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/io/array_file.hpp>

#include "io/hdf5_library.hpp"

namespace yoke {
namespace {

/// "FILE.h5:/dataset" reads as if it added to the file, which it replaces.
void check_nothing_else_is_lost(const std::string& file, const std::string& dataset) {
  using detail::hdf5::full_name;
  if (!detail::hdf5::is_hdf5(file)) return;
  for (const std::string& other : Hdf5Reader(file).datasets()) {
    if (full_name(file, other) == full_name(file, dataset)) continue;
    throw InputError(fmt::format("writing {} replaces the whole file, which would lose {}; choose another file",
                                 full_name(file, dataset), full_name(file, other)));
  }
}

}  // namespace

ArrayFile::ArrayFile(const std::string& path, const ArrayInfo& info, const std::string& name) {
  for (const std::string suffix : {".h5", ".hdf5"}) {
    const std::size_t named = path.rfind(suffix + ":");
    if (named == std::string::npos && !path.ends_with(suffix)) continue;
    const std::size_t file_length = named == std::string::npos ? path.size() : named + suffix.size();
    hdf5_.emplace(path.substr(0, file_length));
    if (file_length < path.size())
      check_nothing_else_is_lost(path.substr(0, file_length), path.substr(file_length + 1));
    writer_ = &hdf5_->add_dataset(file_length < path.size() ? path.substr(file_length + 1) : name, info);
    return;
  }
  writer_ = &npy_.emplace(path, info);
}

}  // namespace yoke
