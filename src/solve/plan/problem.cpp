#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "solve/plan/problem.hpp"

namespace yoke::detail::solve {
namespace {

/// Together with the largest allowed contrast in k, this is the range that a cycle in float can handle.
constexpr double most_spacing_ratio = 1e5;

End end_of(const AnySide& side) {
  switch (side.kind) {
    case SideRule::Kind::none:
      return End::fixed_cell;
    case SideRule::Kind::wrap:
      return End::periodic;
    case SideRule::Kind::fixed:
      return End::fixed_beyond;
    case SideRule::Kind::odd_mirror:
      return End::fixed_face;
    default:
      return End::zero_flux;
  }
}

void check_spacing(std::span<const double> spacing, int dimensions) {
  if (spacing.size() != 1 && std::ssize(spacing) != dimensions)
    throw InputError(fmt::format("a spacing was given for {} axes, but the grid has {}", spacing.size(), dimensions));
  for (const double distance : spacing) {
    if (!std::isfinite(distance) || distance <= 0)
      throw InputError(fmt::format("a spacing must be positive and finite, not {}", distance));
  }
  const auto [least, greatest] = std::ranges::minmax(spacing);
  if (greatest / least > most_spacing_ratio) {
    throw InputError(
        fmt::format("the spacings {} and {} differ by more than the factor of {:.0e} that the solver takes", least,
                    greatest, most_spacing_ratio));
  }
}

Axis axis_of(const Domain& domain, const Sides& sides, int number) {
  const Axis axis{domain.size[number], end_of(sides[number].low), end_of(sides[number].high)};
  if (axis.size > (axis.low == End::fixed_cell ? 1 : 0) + (axis.high == End::fixed_cell ? 1 : 0)) return axis;
  throw InputError(fmt::format("a grid of size {} leaves no cell between the fixed ends of axis {}",
                               to_string(domain.size, domain.dimensions), number - domain.first_axis()));
}

}  // namespace

bool Problem::has_fixed_side() const {
  return std::ranges::any_of(axes, [](const Axis& axis) { return is_fixed(axis.low) || is_fixed(axis.high); });
}

double Problem::anisotropy() const {
  double ratio = 1;
  for (const Axis& strong : axes) {
    for (const Axis& weak : axes) ratio = weak.coupling > 0 ? std::max(ratio, strong.coupling / weak.coupling) : ratio;
  }
  return ratio;
}

Problem make_problem(const Domain& domain, const Sides& sides, std::span<const double> spacing, double conductivity,
                     double screening) {
  check_spacing(spacing, domain.dimensions);
  if (!std::isfinite(screening) || screening < 0)
    throw InputError(fmt::format("the screening must be finite and not negative, but is {}", screening));

  // k / h² can overflow, so the exponents are handled separately.
  Problem problem{.dimensions = domain.dimensions};
  std::array<int, 3> exponents{};
  constexpr int none = -100'000;
  int unit = screening > 0 ? std::ilogb(screening) : none;
  for (int number = domain.first_axis(); number < 3; ++number) {
    Axis& axis = problem.axes[number] = axis_of(domain, sides, number);
    if (axis.size == 1 && !is_fixed(axis.low) && !is_fixed(axis.high)) continue;
    int exponent = 0;
    const double fraction = std::frexp(spacing[spacing.size() == 1 ? 0 : number - domain.first_axis()], &exponent);
    axis.coupling = 1 / (4 * fraction * fraction);
    exponents[number] = std::ilogb(conductivity) - 2 * (exponent - 1);
    unit = std::max(unit, exponents[number]);
  }
  if (unit == none) unit = 0;
  if (std::abs(unit) > 1000)
    throw InputError(fmt::format("the equation's coefficients are near 2^{}, beyond a double; use other units", unit));
  for (int number = 0; number < 3; ++number)
    problem.axes[number].coupling = std::ldexp(problem.axes[number].coupling, exponents[number] - unit);
  problem.screening = std::ldexp(screening, -unit);
  problem.source_scale = std::ldexp(1.0, -unit);
  return problem;
}

}  // namespace yoke::detail::solve
