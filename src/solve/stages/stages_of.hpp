#pragma once

#include <tuple>
#include <utility>

#include <yoke/stencil/stage.hpp>

#include "solve/stages/iteration_functors.hpp"
#include "solve/stages/operators.hpp"
#include "solve/stages/setup_functors.hpp"

namespace yoke::detail::solve {

template <class T, int>
struct ForAxis {
  using Type = T;
};

/// `A` are the grid's axes.
template <int... A>
class StagesOf final : public Stages {
  static constexpr int n = sizeof...(A);

 public:
  [[nodiscard]] Action survey(const Box<3>& unknowns, const Materials& materials,
                              const SurveyTotals& totals) const override {
    return stage(whole(materials.fixed), Survey<n>{last_axes<n>(unknowns), materials.offset}, materials.conductivity,
                 materials.fixed, totals.least, totals.greatest, totals.least_positive, totals.fixed);
  }
  [[nodiscard]] Action fill_resistivity(const Equation& equation, const Materials& materials,
                                        double unit) const override {
    return stage(whole(materials.fixed), FillResistivity<n>{last_axes<n>(equation.unknowns), materials.offset, unit},
                 materials.conductivity, materials.fixed, *equation.resistivity);
  }
  [[nodiscard]] Action fill_links(const Equation& equation, const Field<Links>& links,
                                  const Field<std::uint8_t>& kinds) const override {
    const auto& [z, y, x] = equation.problem.axes;
    return stage(whole(links), FillLinks<n>{{z, y, x}}, *equation.resistivity, links, kinds);
  }
  [[nodiscard]] Action coarsen_links(const AnyGrid& grid, const std::array<std::vector<Merge>, 3>& merges,
                                     const Field<Links>& fine, const Field<Links>& coarse) const override {
    return stage(whole(coarse), CoarsenLinks<typename ForAxis<Merge, A>::Type...>{},
                 Profile<Merge, A>(grid, merges[3 - n + A])..., fine, coarse);
  }
  [[nodiscard]] Action fill_coefficients(double screening, const Field<Links>& links,
                                         const Coefficients& coefficients) const override {
    return stage(whole(links),
                 FillCoefficients<typename ForAxis<Out<float>, A>::Type...>{static_cast<float>(screening)}, links,
                 coefficients.diagonal_excess, coefficients.faces[A]...);
  }
  [[nodiscard]] Action randomise(const Box<3>& unknowns, const Field<std::uint8_t>& kinds, bool has_kinds,
                                 const Field<double>& u) const override {
    return stage(last_axes<n>(unknowns), Randomise<n>{has_kinds}, kinds, u);
  }

  [[nodiscard]] std::unique_ptr<FinestOperator> constant_operator(const Equation& equation) const override {
    return std::make_unique<ConstantOperator<n>>(equation);
  }
  [[nodiscard]] std::unique_ptr<Operator> uniform_operator(const AnyGrid& grid, const Problem& problem,
                                                           const LevelShape& shape) const override {
    const auto values = [&](int axis, double AxisLinks::* side) {
      std::vector<float> all;
      for (const AxisLinks& links : uniform_links(problem.axes[3 - n + axis], shape.widths[3 - n + axis]))
        all.push_back(static_cast<float>(links.*side));
      return all;
    };
    std::tuple profiles{Profile<float, A>(grid, values(A, &AxisLinks::low))...,
                        Profile<float, A>(grid, values(A, &AxisLinks::high))...};
    using Uniform = OperatorOf<Operator, n, UniformRows<n>, decltype(profiles), typename ForAxis<float, A>::Type...,
                               typename ForAxis<float, A>::Type...>;
    return std::make_unique<Uniform>(shape.unknowns(), UniformRows<n>{static_cast<float>(problem.screening)},
                                     std::move(profiles));
  }
  [[nodiscard]] std::unique_ptr<FinestOperator> varying_operator(const Box<3>& box,
                                                                 const Coefficients& coefficients) const override {
    std::tuple fields{coefficients.diagonal_excess, coefficients.faces[A]...};
    using Varying = FinestOperatorOf<n, VaryingRows<n>, decltype(fields), float, Along<float, A, 0, 1>...>;
    return std::make_unique<Varying>(box, VaryingRows<n>{}, std::move(fields));
  }
  [[nodiscard]] Action restriction(const AnyGrid& grid, const Box<3>& box,
                                   const std::array<std::vector<Shares>, 3>& shares, const Field<float>& fine,
                                   const Field<float>& coarse) const override {
    return stage(last_axes<n>(box), Restrict<typename ForAxis<Shares, A>::Type...>{},
                 Profile<Shares, A>(grid, shares[3 - n + A])..., fine, coarse);
  }
  [[nodiscard]] Action add_correction(const Box<3>& box, const Field<float>& coarse,
                                      const Field<float>& fine) const override {
    return stage(last_axes<n>(box), AddCorrection{}, coarse, fine);
  }

  [[nodiscard]] Action copy(const Box<3>& box, const Field<double>& from, const Field<double>& to) const override {
    return stage(last_axes<n>(box), Copy{}, from, to);
  }
  [[nodiscard]] Action residual(const Equation& equation, const Field<double>& u, const Field<double>& f,
                                const Measure& scale, const Field<float>& b,
                                const ResidualTotals& totals) const override {
    const Problem& problem = equation.problem;
    const auto& [z, y, x] = problem.axes;
    const Constants constants{{z.coupling, y.coupling, x.coupling}, problem.screening, problem.source_scale};
    const auto stage_of = [&](const auto& functor, const auto&... resistivity) {
      return stage(last_axes<n>(equation.unknowns), functor, resistivity..., u, f, scale, b, totals.change.fed(),
                   totals.least.fed(), totals.greatest.fed());
    };
    if (equation.resistivity) return stage_of(VaryingResidual<n>{constants}, *equation.resistivity);
    return stage_of(UniformResidual<n>{constants, problem.diagonal() > 0 ? 1 / problem.diagonal() : 1});
  }
  [[nodiscard]] Action measure_cycle(const Box<3>& box, const Field<float>& b, const Field<float>& z,
                                     const CycleTotals& totals) const override {
    return stage(last_axes<n>(box), MeasureCycle{}, b, z, totals.product.fed(), totals.squares.fed(),
                 totals.correction.fed());
  }
  [[nodiscard]] Action turn_direction(const Box<3>& box, const Measure& enabled, const Measure& carry,
                                      const Field<float>& z, const Field<float>& p) const override {
    return stage(last_axes<n>(box), TurnDirection{}, enabled, carry, z, p);
  }
  [[nodiscard]] Action advance(const Box<3>& box, const Measure& keep, const Measure& length, const Field<float>& p,
                               const Field<double>& u) const override {
    return stage(last_axes<n>(box), Advance{}, keep, length, p, u);
  }

 private:
  static Box<n> whole(const AnyField& field) { return last_axes<n>(field.state()->grid->domain().cells()); }
};

}  // namespace yoke::detail::solve
