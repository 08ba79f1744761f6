#pragma once

// The equation's constants, checked, and scaled so that the operator's greatest coefficient is near 1.

#include <array>
#include <span>

#include <yoke/core/box.hpp>

#include "stencil/plan/step_graph.hpp"

namespace yoke::detail::solve {

enum class End {
  periodic,
  zero_flux,
  fixed_cell,    ///< the outermost cell keeps its value
  fixed_beyond,  ///< the value is given at the centre of a cell beyond the side
  fixed_face,    ///< the value is given on the side itself
};

constexpr bool is_fixed(End end) { return end >= End::fixed_cell; }

struct Axis {
  std::int64_t size = 1;
  End low = End::zero_flux;
  End high = End::zero_flux;
  double coupling = 0;  ///< the conductance between neighbours of the best conductor; 0 if nothing flows this way

  friend bool operator==(const Axis&, const Axis&) = default;
};

struct Problem {
  int dimensions = 0;
  std::array<Axis, 3> axes;  ///< a leading one that the grid lacks has one cell
  double screening = 0;
  double source_scale = 1;  ///< f is multiplied by this power of two, as the coefficients were

  [[nodiscard]] bool has_fixed_side() const;
  /// The matrix's diagonal for an interior cell, where k is constant.
  [[nodiscard]] double diagonal() const {
    return 2 * (axes[0].coupling + axes[1].coupling + axes[2].coupling) + screening;
  }
  /// The greatest coupling over the least.
  [[nodiscard]] double anisotropy() const;
};

/// `conductivity` is the unit in which k is given to the stages. Throws InputError for what cannot be solved.
Problem make_problem(const Domain& domain, const Sides& sides, std::span<const double> spacing, double conductivity,
                     double screening);

}  // namespace yoke::detail::solve
