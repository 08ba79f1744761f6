#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include "stencil/trial.hpp"

namespace yoke::test {
namespace {

using detail::ReduceOp;

/// Random cells, of which the oracle gets a copy.
class RandomArray final : public ArrayReader {
 public:
  RandomArray(const AnyField& field, Oracle& oracle, int number, std::mt19937_64& random)
      : ArrayReader("random", {field.info().dimensions, field.info().shape, element_type_of<double>()}),
        oracle_(oracle),
        number_(number) {
    const double scale = field.info().type.kind == ElementType::Kind::floating ? 0x1p-24 : 0x1p-17;
    for_each_cell(info().whole(), [&](const Index<3>& index) {
      const double value = static_cast<double>(random() >> 40) * scale;
      oracle.at(number, index) = scale == 0x1p-24 ? value : std::floor(value);
    });
  }

 private:
  void read_stored(const Box<3>& box, std::byte* out) const override {
    for_each_cell(box, [&](const Index<3>& index) {
      std::memcpy(out, &oracle_.at(number_, index), sizeof(double));
      out += sizeof(double);
    });
  }

  Oracle& oracle_;
  int number_;
};

double value_of(ElementType type, const void* cells, std::int64_t position) {
  if (type == element_type_of<float>()) return static_cast<const float*>(cells)[position];
  if (type == element_type_of<double>()) return static_cast<const double*>(cells)[position];
  if (type == element_type_of<std::int16_t>()) return static_cast<const std::int16_t*>(cells)[position];
  return static_cast<const std::uint8_t*>(cells)[position];
}

struct Expected {
  double value;
  double magnitude;
};

/// Sums are taken in 113 bits, which is exact for these terms, or so nearly that it rounds the same.
Expected reduce(ReduceOp op, const std::vector<double>& terms) {
  if (op == ReduceOp::min) return {terms.empty() ? HUGE_VAL : std::ranges::min(terms), 0};
  if (op == ReduceOp::max) return {terms.empty() ? -HUGE_VAL : std::ranges::max(terms), 0};
  __float128 sum = 0;
  double magnitude = 0;
  for (const double term : terms) {
    sum += term;
    magnitude += op == ReduceOp::sum ? std::abs(term) : 0;
  }
  return {static_cast<double>(sum), magnitude};
}

std::string compare_fields(const Instance& instance, Oracle& oracle) {
  std::string difference;
  for (int number = 0; number < std::ssize(instance.fields); ++number) {
    const AnyField& field = instance.fields[number];
    const ElementType type = field.info().type;
    field.visit_local([&](const Box<3>& slab, const void* cells) {
      std::int64_t position = 0;
      for_each_cell(slab, [&](const Index<3>& index) {
        const double value = value_of(type, cells, position++);
        if (value == oracle.at(number, index) || !difference.empty()) return;
        difference = fmt::format("{}{} is {}, not {}", field.name(), to_string(index), value, oracle.at(number, index));
      });
    });
  }
  return difference;
}

std::string compare_reductions(const Instance& instance, const std::vector<std::vector<Expected>>& expected,
                               const Trial& trial) {
  for (std::size_t number = 0; number < instance.reductions.size(); ++number) {
    const std::vector<double>& history = instance.reductions[number].measure.state()->scalar->history;
    if (history.size() != expected.size())
      return fmt::format("{} steps were run, not {}", history.size(), expected.size());
    for (std::size_t step = 0; step < history.size(); ++step) {
      const Expected& right = expected[step][number];
      const bool exact = trial.setting.reductions.exact || (trial.stops && step + 1 == history.size());
      if (history[step] == right.value || (!exact && std::abs(history[step] - right.value) <= 1e-6 * right.magnitude))
        continue;
      return fmt::format("reduction {} of step {} is {}, not {}", number, step, history[step], right.value);
    }
  }
  return "";
}

/// 2 if the documented conditions for fusing hold, and else 1.
int least_depth(const TestProgram& program, const Trial& trial, const Decomposition& split) {
  const DeviceInfo& device = trial.setting.team.local_devices().front().info();
  const bool has_own_kernel = program.fusing == Fusing::everywhere && device.backend == "cuda" &&
                              program.dimensions < 3 && !trial.as_several_actions;
  // Grids as small as these gain by fusing only where a kernel is at hand, so otherwise it must be asked for.
  bool fuses = trial.options.depth > 1
                   ? program.fusing != Fusing::nowhere && (device.runs_host_code || device.runs_warp_kernels)
                   : trial.options.depth == 0 && has_own_kernel;
  fuses = fuses && !trial.setting.reductions.exact;
  for (int axis = split.domain.first_axis(); axis < 3; ++axis) {
    fuses = fuses && (trial.options.depth > 1 || split.domain.boundaries[axis] != clamped);
    for (const Box<3>& part : split.parts) fuses = fuses && (part.empty() || part.extent(axis) >= 2 * program.radius);
  }
  return fuses ? 2 : 1;
}

}  // namespace

std::vector<TestProgram> all_programs() {
  std::vector<TestProgram> programs(programs_2d().begin(), programs_2d().end());
  programs.insert(programs.end(), other_programs().begin(), other_programs().end());
  return programs;
}

Trial random_trial(const TestProgram& program, const Team& team, std::uint64_t seed, std::int64_t most_cells) {
  std::mt19937_64 random(seed);
  const auto between = [&](std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random() % (most - least + 1));
  };
  const auto one_in = [&](int count) { return between(1, count) == 1; };

  Trial trial{.setting = {team, Domain{program.dimensions}},
              .steps = static_cast<int>(between(1, program.dimensions == 3 ? 11 : 40)),
              .seed = seed};
  Domain& domain = trial.setting.domain;
  Box<3>& box = trial.setting.box = domain.cells();
  std::int64_t cells_left = most_cells;
  for (int axis = 2; axis >= domain.first_axis(); --axis) {
    const int axes_left = axis - domain.first_axis() + 1;
    const auto typical = static_cast<std::int64_t>(std::pow(static_cast<double>(cells_left), 1.0 / axes_left));
    const std::int64_t most = one_in(6) ? 4 : std::max<std::int64_t>(typical * (axis == 2 && axes_left > 1 ? 5 : 1), 4);
    const std::array kinds{
        bounded, bounded, periodic, periodic, periodic, ghost_cells(program.radius), one_in(2) ? clamped : bounded};
    domain.boundaries[axis] = kinds.at(between(0, std::ssize(kinds) - 1));
    const std::int64_t rim = domain.boundaries[axis] == bounded ? program.radius : 0;
    domain.size[axis] = between(1, most) + 2 * rim;
    cells_left = std::max<std::int64_t>(cells_left / domain.size[axis], 1);
    box = box.with(axis, rim, domain.size[axis] - rim);
    if (one_in(4)) {
      const std::int64_t first = between(box.begin[axis], box.end[axis] - 1);
      box = box.with(axis, first, between(first + 1, box.end[axis]));
    }
  }

  trial.setting.split.split = static_cast<Split>(between(0, 3));
  if (trial.setting.split.split == Split::slabs && one_in(2)) {
    for (int device = 0; device < team.size(); ++device)
      trial.setting.split.weights.push_back(static_cast<double>(between(1, 5)));
  }
  trial.setting.reductions = {.exact = one_in(10), .history = true};
  trial.options.depth = one_in(4) ? 0 : static_cast<int>(between(1, 32));
  trial.options.tile = one_in(2) ? 0 : 50 << between(0, 5);  // small grids would not choose wide tiles
  trial.experiment.loopback = one_in(2);
  trial.stops = one_in(2);
  trial.as_several_actions = box.cells() < domain.cells().cells() / 2 && one_in(3);
  return trial;
}

Trial jacobi_trial(const Team& team, std::int64_t rows, std::int64_t columns, int depth) {
  return {.setting = {.team = team,
                      .domain = {2, {1, rows, columns}, {bounded, periodic, bounded}},
                      .box = {{0, 0, 1}, {1, rows, columns - 1}},
                      .reductions = {.history = true}},
          .options = {.depth = depth},
          .steps = (2 * depth) + 5};
}

std::string run_trial(const TestProgram& program, const Trial& trial) {
  Instance instance = program.make(trial.setting);
  std::mt19937_64 random(trial.seed);
  if (trial.as_several_actions) {
    const auto& field = instance.fields.front().state();
    const Action no_change{detail::SwapAction{field, field}};
    instance.actions.push_back(no_change);
  }
  Step step(instance.actions, trial.options);
  set_experiment(step, trial.experiment);
  if (random() % 2 == 0) step.prepare();  // otherwise the fields must move to the step's layout
  Oracle oracle(trial.setting.domain);
  for (int number = 0; number < std::ssize(instance.fields); ++number) {
    instance.fields[number].load(RandomArray(instance.fields[number], oracle, number, random));
  }

  std::vector<std::vector<Expected>> expected;
  const auto advance = [&](Oracle& reference, std::vector<std::vector<Expected>>& values) {
    reference.terms.clear();
    instance.reference(reference);
    ++reference.step;
    values.emplace_back();
    for (const Instance::Tallied& reduction : instance.reductions) {
      values.back().push_back(reduce(reduction.op, reference.terms[static_cast<int>(values.back().size())]));
    }
  };

  const auto first_run = static_cast<int>(random() % trial.steps);
  while (oracle.step < first_run) advance(oracle, expected);
  step.run(first_run);
  instance.change_parameters();
  while (oracle.step < trial.steps) advance(oracle, expected);

  if (trial.stops && !instance.reductions.empty()) {
    // Only steps that the last one beats are tested, so the run must pass near misses and stop on an equality.
    const double limit = expected.back().front().value;
    const auto is_tested = [&](std::int64_t number) {
      return number + 1 >= trial.steps || expected[number].front().value > limit;
    };
    step.run_until(instance.reductions.front().measure <= limit,
                   {.max_steps = trial.steps + 300, .is_tested = is_tested});
  } else {
    step.run(trial.steps - first_run);
  }

  const std::string explanation = to_string(step.explain());
  if (const int depth = least_depth(program, trial, step.explain().decomposition); step.explain().depth < depth)
    return fmt::format("{}, seed {}, should fuse {} sweeps\n{}", program.name, trial.seed, depth, explanation);
  for (const std::string& difference :
       {compare_reductions(instance, expected, trial), compare_fields(instance, oracle), instance.compare_more()}) {
    if (difference.empty()) continue;
    return fmt::format("{}, seed {}, {} steps on {}: {}\n{}", program.name, trial.seed, trial.steps,
                       to_string(trial.setting.box), difference, explanation);
  }
  return "";
}

}  // namespace yoke::test
