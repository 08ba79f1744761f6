#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include "solve/materials.hpp"

namespace yoke::detail::solve {
namespace {

constexpr double most_contrast = 1e10;

void check_conductivity(const SurveyTotals& totals, const std::string& name) {
  for (const double extreme : {totals.least.value(), totals.greatest.value()}) {
    if (std::isfinite(extreme) && extreme >= 0) continue;
    throw InputError(
        fmt::format(R"(the conductivity must be finite and not negative, but "{}" has {})", name, extreme));
  }
  if (totals.greatest.value() / totals.least_positive.value() <= most_contrast) return;
  throw InputError(
      fmt::format(R"(the conductivity "{}" goes from {} to {}, more than the factor of {:.0e} that the solver takes; )"
                  "give insulators exactly 0",
                  name, totals.least_positive.value(), totals.greatest.value(), most_contrast));
}

void add_runs(const Box<3>& slab, const std::uint8_t* kinds, std::vector<Run>& runs) {
  for (Index<3> at = slab.begin; at[0] < slab.end[0]; ++at[0]) {
    for (at[1] = slab.begin[1]; at[1] < slab.end[1]; ++at[1]) {
      for (at[2] = slab.begin[2]; at[2] < slab.end[2]; ++at[2], ++kinds) {
        if (*kinds == known_cell) continue;
        if (at[2] == slab.begin[2] || kinds[-1] == known_cell) runs.push_back({at});
        ++runs.back().length;
        if (*kinds == anchored_cell) runs.back().anchored = 1;
      }
    }
  }
}

/// Gathers every rank's runs. Ranks have different numbers of them, so each pads its list with empty runs.
std::vector<Run> runs_of_all_ranks(ProcessGroup& group, std::vector<Run> mine) {
  const std::size_t count = mine.size();
  mine.resize(std::ranges::max(group.all_gather_values<std::size_t>({&count, 1})));
  std::vector<Run> all = group.all_gather_values<Run>(mine);
  std::erase_if(all, [](const Run& run) { return run.length == 0; });
  return all;
}

}  // namespace

std::string why_outdated(const std::vector<FieldRead>& reads) {
  for (const FieldRead& read : reads) {
    const std::shared_ptr<const FieldState> field = read.field.lock();
    if (field && field->revision != read.revision)
      return fmt::format(R"(field "{}" has been written since this Poisson was made from it; make a new one)",
                         field->name);
  }
  return "";
}

bool Setting::is_benign() const {
  return !has_insulators && !has_fixed_cells && contrast <= 16 && equation.problem.anisotropy() <= 1e8;
}

Setting examine(const Stages& stages, const AnyGrid& grid, const Field<double>& u, const PoissonOptions& options) {
  const auto problem_with = [&](double unit) {
    return make_problem(grid.domain(), u.state()->sides, options.spacing, unit, options.screening);
  };
  Setting setting{{problem_with(1)}};
  Equation& equation = setting.equation;
  equation.unknowns = plan_levels(equation.problem, {INT64_MAX}).front().unknowns();
  if (!options.conductivity && !options.fixed) return setting;

  const Materials materials{options.conductivity.value_or(Field<double>(grid, "k")), options.conductivity ? 0.0 : 1.0,
                            options.fixed.value_or(Field<std::uint8_t>(grid, "fixed"))};
  for (const auto& field : {materials.conductivity.state(), materials.fixed.state()}) {
    field->is_watched = true;
    setting.reads.push_back({field, field->revision});
  }
  const SurveyTotals totals;
  run_once({stages.survey(equation.unknowns, materials, totals)}, options.step);
  check_conductivity(totals, materials.conductivity.name());
  setting.contrast = std::max(totals.greatest.value() / totals.least_positive.value(), 1.0);
  setting.has_insulators = totals.least.value() == 0;
  setting.has_fixed_cells = totals.fixed.value() > 0;

  const double unit = totals.greatest.value() > 0 ? std::ldexp(1.0, std::ilogb(totals.greatest.value())) : 1;
  equation.problem = problem_with(unit);
  equation.resistivity =
      scratch_field<double>(grid, equation.problem, "resistivity", [](End /*end*/) { return SideRule::Kind::nearest; });
  run_once({stages.fill_resistivity(equation, materials, unit)}, options.step);
  return setting;
}

Regions find_floating_regions(const Setting& setting, const Field<std::uint8_t>& kinds) {
  const Problem& problem = setting.equation.problem;
  if (!setting.has_insulators)
    return problem.has_fixed_side() || setting.has_fixed_cells ? Regions{} : one_region(setting.equation.unknowns.end);
  std::vector<Run> runs;
  kinds.visit_local(
      [&](const Box<3>& slab, const void* cells) { add_runs(slab, static_cast<const std::uint8_t*>(cells), runs); });
  return floating_regions(problem, runs_of_all_ranks(kinds.state()->grid->team.processes(), std::move(runs)));
}

}  // namespace yoke::detail::solve
