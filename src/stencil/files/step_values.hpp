#pragma once

// The state of a run besides its fields: parameters, scalars, reductions, traces, and the step counts of other steps.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <yoke/stencil/step.hpp>

namespace yoke::detail {

/// One such value, as a checkpoint holds it. docs/files.md gives the bytes of each kind.
struct StepValue {
  std::string name;         ///< its kind, and its number among those of that kind: "parameter 0"
  std::string description;  ///< a saved value is accepted only if its description is the same
  std::vector<std::byte> bytes;
  /// Checks the saved bytes, and returns a function that restores them. Throws InputError, with nothing changed, if
  /// they are malformed.
  std::function<std::function<void()>(std::span<const std::byte> saved)> prepare_restore;
};

/// The values of a step and of the other steps in the same program, in order of first use.
std::vector<StepValue> values_of(const Step& step, std::span<Step* const> others);

}  // namespace yoke::detail
