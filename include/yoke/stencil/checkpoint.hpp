#pragma once

// Saves a run and continues it later. The continued run gives the same bits on any devices and under any model. These
// calls are collective.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <yoke/io/hdf5.hpp>
#include <yoke/stencil/step.hpp>

namespace yoke {

/// Integers, doubles and strings, by name.
using CheckpointValues = std::map<std::string, Hdf5Attribute>;

struct CheckpointOptions {
  /// The fields to save; if empty, all of the step's. They are matched by name when loading.
  std::vector<AnyField> fields;
  /// What defines the problem, such as a viscosity. A checkpoint that was saved with other settings is refused.
  CheckpointValues settings;
  /// Lets `save_checkpoint` replace a checkpoint of a later step or of another problem, which it otherwise refuses.
  bool overwrite = false;
  /// The other steps of a program that has several. Their step counts, fields, parameters, scalars and traces are saved
  /// too.
  std::vector<Step*> other_steps;
};

/// Writes everything that determines the rest of a run to one HDF5 file: the fields with their ghost cells,
/// `step.steps_done()`, and the step's parameters, scalars, traces and histories. Even if the program is killed
/// meanwhile, `path` holds either the old checkpoint or the new one. `notes` are for the program's own state, such as
/// its simulated time.
void save_checkpoint(const std::string& path, const Step& step, const CheckpointOptions& options = {},
                     const CheckpointValues& notes = {});

/// Restores what `save_checkpoint` wrote, and returns the notes. Throws InputError, with nothing changed, if the file
/// is damaged, was written by a newer yoke, or belongs to another problem.
CheckpointValues load_checkpoint(const std::string& path, Step& step, const CheckpointOptions& options = {});

/// Sixteen hexadecimal digits that depend on the bits and the position of every cell, ghosts included, and not on the
/// split. It is the checksum that a checkpoint holds.
std::string checksum(const AnyField& field);

}  // namespace yoke
