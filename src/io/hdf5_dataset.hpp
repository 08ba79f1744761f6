#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/hdf5_library.hpp"

namespace yoke::detail::hdf5 {

inline constexpr std::size_t reader_cache_bytes = std::size_t{32} << 20;

/// Reads the dataset `name` of `file`, which exists.
std::unique_ptr<ArrayReader> open_dataset(const Checker& check, hid_t file, const std::string& name,
                                          LastAxis last_axis);

struct Sources {
  std::vector<std::string> files;
  /// The source files of a virtual dataset, kept open. HDF5 treats a source that it cannot open, say for lack of
  /// descriptors, as empty.
  std::vector<Handle> kept_open;
};

/// The files that hold the dataset's cells. Throws InputError if one is missing or too short, where HDF5 would silently
/// read zeros or fill values. Also throws if a filter that the cells need is not installed.
Sources checked_sources(const Checker& check, hid_t dataset);

/// Throws InputError if the dataset is shorter than one of its unlimited NetCDF dimensions. That happens because NetCDF
/// stores only the records of a variable that were written, and another variable may have more.
void check_all_records(const Checker& check, hid_t dataset);

}  // namespace yoke::detail::hdf5
