#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace yoke {

/// What an output holds. It decides which names the output may have, and which files it may replace.
enum class FileKind : std::uint8_t {
  any,  ///< Takes any name, and replaces any file.
  text,
  csv,
  json,
  svg,
  png,
  xdmf,
  npy,
  hdf5,        ///< Replaces any HDF5 file.
  hdf5_array,  ///< Replaces only an HDF5 file that holds `Target::dataset` and nothing else.
  checkpoint,  ///< This and the next two replace only a file of their own kind.
  table,
  frame,
};

/// A file that is about to be written.
struct Target {
  std::string path;
  FileKind kind = FileKind::any;
  /// The name of an `hdf5_array`.
  std::string dataset;
  /// The step of a `checkpoint`, which does not replace one of a later step.
  std::int64_t step = std::numeric_limits<std::int64_t>::max();
  /// If this is not empty, no file is replaced, and the error offers this remedy.
  std::string remedy_if_it_exists;
};

/// Every output of yoke goes through this check. It throws InputError if the target cannot be written, if its name
/// suggests another format, or if an existing file there is not an earlier output of the same kind.
void check_target(const Target& target);

}  // namespace yoke
