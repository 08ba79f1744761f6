#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/io/array_file.hpp>

#include "io/hdf5_library.hpp"

namespace yoke {
namespace {

/// Users expect a dataset to be added to a file, but the whole file is replaced.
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
    const std::string file = path.substr(0, file_length);
    const std::string dataset = file_length < path.size() ? path.substr(file_length + 1) : name;
    if (dataset.find_first_not_of('/') == std::string::npos) throw InputError(fmt::format("{} names no dataset", path));
    hdf5_.emplace(file);
    check_nothing_else_is_lost(file, dataset);
    writer_ = &hdf5_->add_dataset(dataset, info);
    return;
  }
  writer_ = &npy_.emplace(path, info);
}

}  // namespace yoke
