#pragma once

// What a user's file hands to the compiled library: its functor's kernels, with their types erased.

#include <array>
#include <memory>
#include <typeinfo>
#include <vector>

#include <yoke/core/index.hpp>
#include <yoke/runtime/detail/launch.hpp>
#include <yoke/stencil/access.hpp>
#include <yoke/stencil/detail/device/sweep_args.hpp>
#include <yoke/stencil/detail/device/tilings.hpp>

namespace yoke::detail {

/// For each operand that reads a field which the stage replaces, the `next` operand that replaces it; else -1.
using Wiring = std::array<int, max_operands>;

/// One call of a host kernel: the functor on every cell of `box`.
struct HostBlock {
  CellPointer operands[max_operands];  ///< a field at `box.begin`; the rest as in SweepArgs
  CellPointer previous[max_operands];  ///< for a `next` operand, the values that it replaces
  Box<3> box;
  std::int64_t step;
  const ParameterValues* parameters;
  Partial* partials;       ///< one for each reduction, which the kernel adds to
  LongAccumulator* exact;  ///< if set, one for each reduction, which sums go to instead
  unsigned* stray;
};

using HostFunction = void (*)(const void* functor, const HostBlock& block);

/// The cells that a host kernel takes at once. Other widths of box end in a scalar loop.
inline constexpr int host_lanes = 16;

struct HostKernels {
  HostFunction fused = nullptr;  ///< with narrow squares, if the stage has them
  HostFunction plain = nullptr;
  HostFunction exact = nullptr;
  HostFunction scalar = nullptr;  ///< one cell at a time, with sums of either kind
};

/// One sweep: `kernel(functor, SweepArgs, PlainTiling)`. Each block yields one partial.
struct PlainKernel {
  GpuKernel kernel;
  Index<3> tile{};
};

/// Any number of sweeps in 2D: `function(functor, SweepArgs, RowTiling)`. Each column yields one partial a sweep.
struct RowKernel {
  const void* function = nullptr;
  int depth = 0;   ///< of a link
  int unroll = 0;  ///< the rows between two barriers
  int warps = 0;   ///< the most in a block
  int width = 0;   ///< of a lane
  int record_bytes = 0;
  int widened_bytes = 0;
};

/// Up to `depth` sweeps in 3D: `kernel(functor, SweepArgs, PlaneTiling)`. Each warp yields one partial a sweep.
struct PlaneKernel {
  GpuKernel kernel;
  int depth = 0;
  int unroll = 0;  ///< chunks are multiples of this many planes
  int owned_x = 0;
  int owned_y = 0;
};

/// Where the library finds a stage's probe, from which it makes fused kernels at run time.
struct ProbeKernel {
  const void* function = nullptr;       ///< never launched
  const void* code = nullptr;           ///< of its file: nvcc's fat binary, or LLVM's IR. Null if it has no probe.
  const std::type_info* tag = nullptr;  ///< of its ProbeTag. Null for a generated stage.
  int functor_bytes = 0;
  std::array<int, max_operands> word_bytes{};  ///< the size of the words that each operand's marks refer to
};

struct GpuKernels {
  ProbeKernel probe;
  PlainKernel plain;
  PlainKernel exact;
  /// Variants with one cell per thread, which never call the functor on padding. Empty if `plain` and `exact` already
  /// guard each cell.
  PlainKernel plain_by_cell;
  PlainKernel exact_by_cell;
  Wiring fused_wiring{};              ///< the wiring that the fused kernels were compiled for
  std::vector<RowKernel> fused_rows;  ///< of one depth; the last needs the least shared memory
  PlaneKernel fused_planes;
  GpuKernel total;  ///< `kernel(Partial* ring, std::ptrdiff_t items, ReduceOps, Partial* totals)`, a block a total
};

struct SyclSweeps;

struct StageKernels {
  std::shared_ptr<void> functor;
  const std::type_info* functor_type = nullptr;
  Operands operands;
  bool narrow_squares = false;

  HostKernels host;
  GpuKernels gpu;                    ///< empty unless nvcc compiled the functor
  const SyclSweeps* sycl = nullptr;  ///< if a SYCL compiler did
};

}  // namespace yoke::detail
