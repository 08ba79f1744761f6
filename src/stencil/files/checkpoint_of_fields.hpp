#pragma once

// Checkpoints for a program that keeps its own count of steps and its own scalars, as one in Python does.

#include <utility>

#include <yoke/stencil/checkpoint.hpp>

namespace yoke::detail {

/// The count of steps, and the notes.
using Checkpointed = std::pair<std::int64_t, CheckpointValues>;

/// Both take `options.fields`, which may be on any grids of one team.
void save_checkpoint_of_fields(const std::string& path, const CheckpointOptions& options, const Checkpointed& state);
Checkpointed load_checkpoint_of_fields(const std::string& path, const CheckpointOptions& options);

}  // namespace yoke::detail
