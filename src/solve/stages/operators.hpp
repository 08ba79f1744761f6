#pragma once

// The kinds of Operator, as stages.

#include <tuple>
#include <utility>

#include <yoke/stencil/stage.hpp>

#include "solve/stages/cycle_functors.hpp"

namespace yoke::detail::solve {

/// `Arguments` is a tuple of the fields or profiles that the stages receive as their parameters `Given`.
template <class Interface, int N, class Rows, class Arguments, class... Given>
class OperatorOf : public Interface {
 public:
  OperatorOf(const Box<3>& box, const Rows& rows, Arguments arguments)
      : box_(last_axes<N>(box)), rows_(rows), arguments_(std::move(arguments)) {}

  [[nodiscard]] Action sweep(double weight, const Field<float>& b, const Field<float>& z) const override {
    return stage_of(Sweep<Rows, Given...>{rows_, static_cast<float>(weight)}, b, z, next(z));
  }
  [[nodiscard]] std::vector<Action> first_sweeps(double first_weight, double second_weight, const Field<float>& b,
                                                 const Field<float>& z) const override {
    return {stage_of(FirstSweep<Rows, Given...>{rows_, static_cast<float>(first_weight)}, b, next(z)),
            sweep(second_weight, b, z)};
  }
  [[nodiscard]] Action defect(const Field<float>& b, const Field<float>& z, const Field<float>& to) const override {
    return stage_of(Defect<Rows, Given...>{rows_}, b, z, next(to));
  }

 protected:
  [[nodiscard]] const Rows& rows() const { return rows_; }

  template <class Functor, class... Rest>
  [[nodiscard]] Action stage_of(const Functor& functor, const Rest&... rest) const {
    return std::apply([&](const auto&... given) { return stage(box_, functor, given..., rest...); }, arguments_);
  }

 private:
  Box<N> box_;
  Rows rows_;
  Arguments arguments_;
};

template <int N, class Rows, class Arguments, class... Given>
class FinestOperatorOf final : public OperatorOf<FinestOperator, N, Rows, Arguments, Given...> {
 public:
  using OperatorOf<FinestOperator, N, Rows, Arguments, Given...>::OperatorOf;

  [[nodiscard]] Action energy(const Field<float>& b, const Field<float>& p, const EnergyTotals& totals) const override {
    return this->stage_of(Energy<Rows, Given...>{this->rows()}, b, p, totals.slope.fed(), totals.energy.fed());
  }
};

/// The finest operator for constant k. Its sweeps divide by an interior cell's diagonal even at the sides. That is
/// stable, because twice that diagonal still bounds the eigenvalues.
template <int N>
class ConstantOperator final : public FinestOperator {
 public:
  explicit ConstantOperator(const Equation& equation)
      : box_(last_axes<N>(equation.unknowns)), problem_(equation.problem) {}

  [[nodiscard]] Action sweep(double weight, const Field<float>& b, const Field<float>& z) const override {
    return stage(box_, weighted(factor(weight), 1, -factor(weight)), b, z, next(z));
  }
  [[nodiscard]] std::vector<Action> first_sweeps(double first_weight, double second_weight, const Field<float>& b,
                                                 const Field<float>& z) const override {
    const double first = factor(first_weight);
    const double second = factor(second_weight);
    return {stage(box_, weighted(first + second, 0, -first * second), b, b, next(z))};
  }
  [[nodiscard]] Action defect(const Field<float>& b, const Field<float>& z, const Field<float>& to) const override {
    return stage(box_, weighted(1, 0, -1), b, z, next(to));
  }
  [[nodiscard]] Action energy(const Field<float>& b, const Field<float>& p, const EnergyTotals& totals) const override {
    Row<N> row{.excess = static_cast<float>(problem_.screening)};
    for (int axis = 0; axis < N; ++axis) row.low[axis] = row.high[axis] = static_cast<float>(coupling(axis));
    return stage(box_, Energy<ConstantRows<N>>{{row}}, b, p, totals.slope.fed(), totals.energy.fed());
  }

 private:
  [[nodiscard]] double coupling(int axis) const { return problem_.axes[3 - N + axis].coupling; }
  [[nodiscard]] double factor(double weight) const {
    return problem_.diagonal() > 0 ? weight / problem_.diagonal() : 0;
  }

  /// of_b · b + of_z · z + of_product · A z
  [[nodiscard]] WeightedSum<N> weighted(double of_b, double of_z, double of_product) const {
    WeightedSum<N> sum{static_cast<float>(of_b), static_cast<float>(of_z + of_product * problem_.diagonal())};
    for (int axis = 0; axis < N; ++axis) sum.of_neighbours[axis] = static_cast<float>(-of_product * coupling(axis));
    return sum;
  }

  Box<N> box_;
  Problem problem_;
};

}  // namespace yoke::detail::solve
