#pragma once

#include <memory>
#include <vector>

#include "backends/cuda/gpu.hpp"

namespace yoke::cuda {

/// A green context: some of a GPU's multiprocessors, and all of its memory.
struct Partition {
  std::shared_ptr<CUgreenCtx_st> context;  ///< null for the whole GPU
  int multiprocessors = 0;
};

/// Shares out all the multiprocessors that the driver allows, as evenly as it allows. Throws InputError if there are
/// too few.
std::vector<Partition> split_gpu(const std::shared_ptr<Gpu>& gpu, int count);

}  // namespace yoke::cuda
