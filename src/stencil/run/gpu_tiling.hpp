#pragma once

// Fits each kind of GPU kernel to a box of work and a device.

#include "stencil/run/sweeper.hpp"

namespace yoke::detail {

template <class Tiling>
struct Launch {
  GpuKernel kernel;
  Tiling tiling{};
  unsigned blocks = 0;
  std::ptrdiff_t items = 0;  ///< the partials that it writes for each sweep and reduction
};

/// How many blocks a plain kernel is launched with. In a kernel with reductions, a block takes several tiles and writes
/// one partial. Many blocks balance the load better, since multiprocessors differ in bandwidth, but their partials need
/// more memory. That is worth it only when this kernel does most of the work.
enum class Blocks { one_a_tile, many, few };

Launch<PlainTiling> fit_plain(const PlainKernel& plain, const SweeperSetup& setup, Blocks blocks);

/// The most links (the pipeline stages of fused_rows.cuh) that a block can have on this device.
int most_links(const RowKernel& rows, const Device& device);
Launch<RowTiling> fit_rows(const SweeperSetup& setup, int sweeps);

Launch<PlaneTiling> fit_planes(const SweeperSetup& setup);

}  // namespace yoke::detail
