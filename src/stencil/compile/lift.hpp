#pragma once

// Lifts a stage's functor out of its probe, as C++ that a kernel compiled at run time can inline.

#include <set>
#include <string>

#include <yoke/stencil/detail/kernels.hpp>

#include "stencil/plan/footprint.hpp"

namespace yoke::detail {

struct LiftedStage {
  Footprint footprint;
  /// Defines `call`, and all that it needs, for a namespace of its own. Its parameters are:
  /// - `const std::byte* constants`, which are the functor, and from the next multiple of 16 its ParameterValues;
  /// - a word for each tap of each operand;
  /// - for each operand that is written, a reference to each of its words; or for a reduction, to its Tally;
  /// - `u32& stray`, which it sets to a StrayRead or 0.
  std::string source;
  std::set<int> words_read;  ///< the offsets in `constants` that `source` reads through `member<T, Offset>(address)`
};

/// Lifts a stage for GPUs of this architecture. If that is impossible, the footprint's `obstacle` says why. A stage is
/// lifted only once in a process, however many steps use it.
const LiftedStage& lift_stage(const StageKernels& kernels, int architecture);

/// The complete source of a stage. If the functor tests parity, its members that are 0 or 1, such as a red-black
/// colour, become constants, so that the compiler can drop the cells of the other colour.
std::string stage_source(const StageKernels& kernels, int architecture);

}  // namespace yoke::detail
