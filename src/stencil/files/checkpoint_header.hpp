#pragma once

#include <map>
#include <string>

#include <yoke/stencil/checkpoint.hpp>

namespace yoke::detail {

/// Everything in a checkpoint except its datasets. It is stored as attributes of the file's root, with a checksum of
/// its own.
struct CheckpointHeader {
  std::int64_t steps_done = 0;
  std::string grid;            ///< its size and boundaries, in words
  CheckpointValues checksums;  ///< by the name of the field
  CheckpointValues settings;
  CheckpointValues notes;
  // Version 1 has none of these.
  CheckpointValues boundaries;  ///< each field's size and boundaries, in words
  CheckpointValues state;       ///< the description of each StepValue
  CheckpointValues state_checksums;
  std::int64_t version = 2;

  /// Throws InputError if the file is not a checkpoint, has a later version, or fails its checksum.
  static CheckpointHeader read(const Hdf5Reader& file, const std::string& path);
  void write(Hdf5Writer& file) const;
};

/// Two values have the same text only if they are equal. A double always has a point or an exponent.
std::string to_text(const Hdf5Attribute& value);

/// Throws InputError unless each value can be stored and read back.
void check_values(const CheckpointValues& values, const std::string& path);

}  // namespace yoke::detail
