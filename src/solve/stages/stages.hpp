#pragma once

// The solver's stages, behind an interface, so that only two files compile their kernels, and no other depends on the
// number of dimensions.

#include <cstdint>
#include <memory>
#include <optional>

#include "solve/plan/levels.hpp"
#include "solve/scratch.hpp"

namespace yoke::detail::solve {

/// k is `conductivity` plus `offset`, so that a field of zeros can stand for k = 1.
struct Materials {
  Field<double> conductivity;
  double offset;
  Field<std::uint8_t> fixed;
};

struct SurveyTotals {
  Reduction<double> least;
  Reduction<double> greatest;
  Reduction<double> least_positive;
  Reduction<std::int64_t> fixed;  ///< cells, besides the outermost ones of fixed sides
};

/// A cell's conductances, where k varies. Only the set-up keeps them in this form.
struct Links {
  float faces[3];  ///< to the unknown before it on each axis
  float walls[3];  ///< to fixed values, along each axis
  float volume;    ///< the unknowns that it spans
};

enum CellKind : std::uint8_t { known_cell, unknown_cell, anchored_cell };

/// The same, as the cycle reads them.
struct Coefficients {
  Field<float> diagonal_excess;  ///< the walls and the screening
  std::vector<Field<float>> faces;
};

struct ResidualTotals {
  Total change;  ///< the largest change that a Jacobi sweep would make; infinite for NaN
  Total least;   ///< of the unknowns
  Total greatest;
};

struct CycleTotals {
  Total product;     ///< b · z
  Total squares;     ///< b · b
  Total correction;  ///< the greatest magnitude in z; infinite for NaN
};

struct EnergyTotals {
  Total slope;   ///< b · p
  Total energy;  ///< p · A p
};

/// The equation in double, on the finest grid.
struct Equation {
  Problem problem;
  Box<3> unknowns;
  /// Where k varies: the unit of k divided by k. It is negated in a fixed cell, and infinite in an insulating one.
  std::optional<Field<double>> resistivity;
};

/// One level's matrix A, in float.
class Operator {
 public:
  virtual ~Operator() = default;

  /// z += weight · (b − A z) / diagonal
  [[nodiscard]] virtual Action sweep(double weight, const Field<float>& b, const Field<float>& z) const = 0;
  /// Two such sweeps, from zero.
  [[nodiscard]] virtual std::vector<Action> first_sweeps(double first_weight, double second_weight,
                                                         const Field<float>& b, const Field<float>& z) const = 0;
  /// to = b − A z
  [[nodiscard]] virtual Action defect(const Field<float>& b, const Field<float>& z, const Field<float>& to) const = 0;
};

/// The finest level's operator, which conjugate gradients use too.
class FinestOperator : public Operator {
 public:
  [[nodiscard]] virtual Action energy(const Field<float>& b, const Field<float>& p,
                                      const EnergyTotals& totals) const = 0;
};

class Stages {
 public:
  virtual ~Stages() = default;

  // The set-up.
  [[nodiscard]] virtual Action survey(const Box<3>& unknowns, const Materials& materials,
                                      const SurveyTotals& totals) const = 0;
  [[nodiscard]] virtual Action fill_resistivity(const Equation& equation, const Materials& materials,
                                                double unit) const = 0;
  [[nodiscard]] virtual Action fill_links(const Equation& equation, const Field<Links>& links,
                                          const Field<std::uint8_t>& kinds) const = 0;
  [[nodiscard]] virtual Action coarsen_links(const AnyGrid& grid, const std::array<std::vector<Merge>, 3>& merges,
                                             const Field<Links>& fine, const Field<Links>& coarse) const = 0;
  [[nodiscard]] virtual Action fill_coefficients(double screening, const Field<Links>& links,
                                                 const Coefficients& coefficients) const = 0;
  /// Sets each unknown to a number from -1 to 1 that depends on its index alone.
  [[nodiscard]] virtual Action randomise(const Box<3>& unknowns, const Field<std::uint8_t>& kinds, bool has_kinds,
                                         const Field<double>& u) const = 0;

  // The cycle. Boxes are the unknowns of the grid that is written.
  [[nodiscard]] virtual std::unique_ptr<FinestOperator> constant_operator(const Equation& equation) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Operator> uniform_operator(const AnyGrid& grid, const Problem& problem,
                                                                   const LevelShape& shape) const = 0;
  [[nodiscard]] virtual std::unique_ptr<FinestOperator> varying_operator(const Box<3>& box,
                                                                         const Coefficients& coefficients) const = 0;
  [[nodiscard]] virtual Action restriction(const AnyGrid& grid, const Box<3>& box,
                                           const std::array<std::vector<Shares>, 3>& shares, const Field<float>& fine,
                                           const Field<float>& coarse) const = 0;
  [[nodiscard]] virtual Action add_correction(const Box<3>& box, const Field<float>& coarse,
                                              const Field<float>& fine) const = 0;

  // The iteration.
  [[nodiscard]] virtual Action copy(const Box<3>& box, const Field<double>& from, const Field<double>& to) const = 0;
  /// b = scale · (∇·(k∇u) − σu − f)
  [[nodiscard]] virtual Action residual(const Equation& equation, const Field<double>& u, const Field<double>& f,
                                        const Measure& scale, const Field<float>& b,
                                        const ResidualTotals& totals) const = 0;
  [[nodiscard]] virtual Action measure_cycle(const Box<3>& box, const Field<float>& b, const Field<float>& z,
                                             const CycleTotals& totals) const = 0;
  /// p = z + carry · p, unless `enabled` is 0.
  [[nodiscard]] virtual Action turn_direction(const Box<3>& box, const Measure& enabled, const Measure& carry,
                                              const Field<float>& z, const Field<float>& p) const = 0;
  /// u = keep · u + length · p, where p is not 0.
  [[nodiscard]] virtual Action advance(const Box<3>& box, const Measure& keep, const Measure& length,
                                       const Field<float>& p, const Field<double>& u) const = 0;
};

const Stages& stages_2d();
const Stages& stages_3d();

}  // namespace yoke::detail::solve
