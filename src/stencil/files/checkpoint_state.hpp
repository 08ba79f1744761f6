#pragma once

// A checkpoint's datasets for the values of its steps.

#include "stencil/files/checkpoint_header.hpp"
#include "stencil/files/step_values.hpp"

namespace yoke::detail {

void write_state(const std::vector<StepValue>& values, Hdf5Writer& file, CheckpointHeader& header);

/// Returns a function that restores the values, and cannot fail. Throws InputError if the file's values are damaged or
/// do not match `values`. Saved values of a kind that the run does not have at all are ignored, since nothing in the
/// run can depend on them.
std::function<void()> read_state(const std::vector<StepValue>& values, const Hdf5Reader& file,
                                 const CheckpointHeader& header, const std::string& path);

}  // namespace yoke::detail
