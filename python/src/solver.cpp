#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <yoke/solve/poisson.hpp>

#include "bindings.hpp"
#include "cells.hpp"
#include "fields.hpp"
#include "watch.hpp"

namespace yoke::python {
namespace {

using SidePairs = std::vector<std::pair<Boundary::Kind, Boundary::Kind>>;

template <class T>
T greatest_on_any_rank(const Team& team, T mine) {
  T greatest = mine;
  team.processes().collectively(
      "solving", [&] { greatest = std::ranges::max(team.processes().all_gather_values<T>({&mine, 1})); });
  return greatest;
}

/// Converts between fields that are split alike, and returns the greatest magnitude in `from`.
double convert_field(const Team& team, const AnyField& to, const AnyField& from) {
  double greatest = 0;
  for (int local = 0; local < std::ssize(team.local_devices()); ++local) {
    const LocalView<void> target = NumberField(to).view(local, true);
    const LocalView<void> source = NumberField(from).view(local, false);
    if (target.box != source.box) throw Error("the solver's grid is not split as its arrays are");
    if (source.box.empty()) continue;
    const Cells cells = Cells::of(source, from.info().type);
    greatest = std::max(greatest, greatest_magnitude(cells, source.stream));
    convert(Cells::of(target, to.info().type), cells, source.stream);
  }
  return greatest_on_any_rank(team, greatest);
}

void load(AnyField& field, ArrayField& array) {
  if (std::isinf(convert_field(array.team(), field, array.field())))
    throw InputError(fmt::format("{} holds NaN or infinity", field.name()));
}

std::vector<Ends<double>> ends_of(const SidePairs& sides) {
  std::vector<Ends<double>> ends;
  for (const auto& [low, high] : sides) ends.emplace_back(Boundary{low}, Boundary{high});
  return ends;
}

/// The solver widens its grid's halos, so it has a grid of its own, and arrays are copied to it and back.
class Solver {
 public:
  template <int N>
  Solver(const Grid<N>& grid, const SidePairs& sides, PoissonOptions options, ArrayField* conductivity,
         ArrayField* fixed)
      : team_(grid.team()), u_(grid, "u", ends_of(sides)), f_(grid, "rhs") {
    std::ignore = grid.decomposition();
    if (conductivity != nullptr) load(options.conductivity.emplace(grid, "conductivity"), *conductivity);
    if (fixed != nullptr) load(options.fixed.emplace(grid, "fixed"), *fixed);
    poisson_.emplace(grid, u_, f_, options);
  }

  void set_guess(ArrayField& u) { load(u_, u); }
  void set_rhs(ArrayField& f) { load(f_, f); }

  void solve(const nb::callable& progress) {
    Watch watch(progress);
    watch.raise_if(without_gil([&] { return !iterate_to_the_end(watch); }));
  }

  void store_solution(ArrayField& solution) const {
    const double greatest = convert_field(team_, solution.field(), u_);
    const bool fits_float = greatest == 0 || std::isnormal(static_cast<float>(greatest));
    if (solution.type().size == sizeof(double) || fits_float) return;
    throw Error(
        fmt::format("the solution's magnitude reaches {:.3g}, which float32 cannot hold; give u as float64", greatest));
  }

  Poisson& poisson() { return *poisson_; }

 private:
  /// False if it was stopped first.
  bool iterate_to_the_end(Watch& watch) {
    const auto remark = [&] { return fmt::format("error about {:.1e}", poisson_->result().error); };
    poisson_->start();
    while (!poisson_->iterate(1)) {
      if (greatest_on_any_rank<char>(team_, watch.should_stop(poisson_->result().iterations, remark)) != 0)
        return false;
    }
    poisson_->finish();
    return true;
  }

  Team team_;
  Field<double> u_;
  Field<double> f_;
  std::optional<Poisson> poisson_;
};

void construct(Solver* solver, const Team& team, const Sizes& shape, const SidePairs& sides,
               const PoissonOptions& options, ArrayField* conductivity, ArrayField* fixed) {
  const Index<3> size = index_of(shape, 1);
  if (shape.size() == 2) {
    new (solver) Solver(Grid<2>(team, last_axes<2>(size)), sides, options, conductivity, fixed);
  } else {
    new (solver) Solver(Grid<3>(team, size), sides, options, conductivity, fixed);
  }
}

}  // namespace

void bind_solver(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Boundary::Kind>(module, "Side")
      .value("fixed", Boundary::Kind::bounded)
      .value("periodic", Boundary::Kind::periodic)
      .value("zero_flux", Boundary::Kind::clamped);

  nb::class_<PoissonOptions>(module, "SolverOptions")
      .def(nb::init<>())
      .def_rw("spacing", &PoissonOptions::spacing)
      .def_rw("screening", &PoissonOptions::screening)
      .def_rw("remove_mean", &PoissonOptions::remove_mean)
      .def_rw("balance_tolerance", &PoissonOptions::balance_tolerance)
      .def_rw("tolerance", &PoissonOptions::tolerance)
      .def_rw("max_iterations", &PoissonOptions::max_iterations);

  nb::class_<Solver>(module, "Solver")
      .def("__init__", construct, "team"_a, "shape"_a, "sides"_a, "options"_a, "conductivity"_a.none(),
           "fixed"_a.none(), WithoutGil())
      .def("set_guess", &Solver::set_guess, WithoutGil())
      .def("set_rhs", &Solver::set_rhs, WithoutGil())
      .def("solve", &Solver::solve,
           nb::sig("def solve(self, progress: collections.abc.Callable[[int, str], object], /) -> None"))
      .def("store_solution", &Solver::store_solution, WithoutGil())
      .def(
          "prepare", [](Solver& solver) { solver.poisson().prepare(); }, WithoutGil())
      .def(
          "explain", [](Solver& solver) { return to_string(solver.poisson().explain()); }, WithoutGil())
      .def_prop_ro("iterations", [](Solver& solver) { return solver.poisson().result().iterations; })
      .def_prop_ro("error", [](Solver& solver) { return solver.poisson().result().error; });
}

}  // namespace yoke::python
