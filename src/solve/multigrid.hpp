#pragma once

// The preconditioner: one V-cycle in float, which is symmetric, as conjugate gradients need.

#include <string>
#include <vector>

#include "solve/materials.hpp"

namespace yoke::detail::solve {

struct Multigrid {
  Field<float> right_side;
  Field<float> correction;
  std::shared_ptr<const FinestOperator> finest;
  std::vector<Action> cycle;  ///< from the right-hand side to the correction
  std::vector<std::string> levels;
};

/// Collective. Where k varies, it also fills `kinds` with each cell's CellKind.
Multigrid make_multigrid(const Stages& stages, const AnyGrid& grid, const Equation& equation, const Coarsest& coarsest,
                         const Field<std::uint8_t>& kinds, const StepOptions& options);

/// A field of the finest level that its Operator can read.
Field<float> finest_field(const AnyGrid& grid, const Equation& equation, const std::string& name);

}  // namespace yoke::detail::solve
