#include <utility>

#include <fmt/core.h>

#include <yoke/core/index.hpp>

#include "solve/outcome.hpp"

namespace yoke::detail::solve {

FailureText::FailureText(const System& system, const Iteration& iteration, const Goal& goal, std::string u,
                         std::string f)
    : floating_(system.floating),
      reads_(system.setting.reads),
      cells_(system.setting.equation.unknowns.cells()),
      dimensions_(system.setting.equation.problem.dimensions),
      iterations_(iteration.state.iterations),
      verdict_(iteration.verdict),
      goal_(goal),
      u_(std::move(u)),
      f_(std::move(f)) {}

std::string FailureText::operator()(const ScalarReader& value_of) const {
  if (std::string why = why_outdated(reads_); !why.empty()) return why;
  if (const auto number = static_cast<std::size_t>(value_of(verdict_.unbalanced))) {
    const Regions::Region& region = floating_->regions().at(number - 1);
    const std::string place = region.cells == cells_
                                  ? ", and nothing is fixed"
                                  : fmt::format(" in the insulated region of {} cells that begins at {}", region.cells,
                                                to_string(region.first, dimensions_));
    return fmt::format(
        R"(there is no solution: the sources in "{}" do not sum to zero{}; balance them, or remove their mean)", f_,
        place);
  }
  const double iterations = value_of(iterations_);
  switch (static_cast<Outcome>(value_of(verdict_.outcome))) {
    case Outcome::converged:
      return "";
    case Outcome::out_of_iterations:
      return fmt::format("the solve ran out of iterations: after {}, {}", iterations, shortfall(value_of));
    case Outcome::stalled:
      return fmt::format(
          "the solve stalled after {} iterations, because the problem is too ill-conditioned for this tolerance: {}; "
          "loosen it, take a large constant off u, or lessen the contrast in k or in the spacings",
          iterations, shortfall(value_of));
    case Outcome::not_finite:
      return fmt::format(
          R"(the solve met NaN or infinity after {} iterations: "{}" or "{}" has one, or the solution overflows)",
          iterations, u_, f_);
    default:
      return fmt::format("the solve was left unfinished after {} iterations", iterations);
  }
}

std::string FailureText::shortfall(const ScalarReader& value_of) const {
  if (value_of(verdict_.error) <= value_of(verdict_.allowed))
    return fmt::format("the residual is {:.2g} of the first, where {:.2g} is allowed", value_of(verdict_.residual),
                       goal_.residual_tolerance);
  return fmt::format("the error is about {:.2g}, where {:.2g} is allowed", value_of(verdict_.error),
                     value_of(verdict_.allowed));
}

}  // namespace yoke::detail::solve
