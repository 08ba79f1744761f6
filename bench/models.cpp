// What each model costs: on one device, on several, and on one device's share of eight with a real exchange.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <fmt/core.h>

#include <yoke/assembly/team.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/stencil/experiment.hpp>

#include "projection.hpp"
#include "relaxation/relaxation.hpp"
#include "stencil_support.hpp"

namespace yoke::bench {
namespace {

constexpr std::string_view rate_unit = "GCell/s";
constexpr int most_parts = 8;

std::string label(const StepOptions& options) {
  std::string words = options.model;
  for (const ModelFlag& flag : model_flags()) {
    if (options.flags.*flag.member) words += fmt::format(" -{}", flag.name);
  }
  return words;
}

bool uses_processes(const StepOptions& options) {
  return find_model(options.model).driver == Driver::process_per_device;
}

/// Jacobi on random data, periodic from the last row to the first.
class Problem {
 public:
  Problem(const Team& team, const Index<2>& size, int sweeps, const StepOptions& options,
          const Experiment& experiment = {})
      : grid_(team, size, {periodic, bounded}),
        u_(grid_, "u"),
        step_({apps::relaxation(grid_, u_, change_)}, options),
        sweeps_(sweeps) {
    set_experiment(step_, experiment);
    step_.prepare(change_ <= 0);
  }

  /// Runs it afresh, and returns GCell/s.
  double rate() {
    randomise(u_, grid_.team());
    last_ = step_.run_until(root(change_) <= 1e-8, {.max_steps = sweeps_});
    return gigacells() * static_cast<double>(last_.steps) / last_.seconds;
  }

  [[nodiscard]] double gigacells() const { return static_cast<double>(grid_.interior(1).cells()) * 1e-9; }
  [[nodiscard]] double issue_microseconds() const {
    return last_.issue_seconds * 1e6 / static_cast<double>(last_.passes);
  }
  [[nodiscard]] Explanation explain() { return step_.explain(); }

 private:
  Grid<2> grid_;
  Field<float> u_;
  Reduction<double> change_;
  Step step_;
  int sweeps_;
  RunResult last_;
};

class ModelsBench {
 public:
  explicit ModelsBench(const Context& context)
      : context_(context),
        size_(context.quick      ? 128
              : context.on_gpu() ? 16384
                                 : 4096),
        sweeps_(context.on_gpu() && !context.quick ? 500 : 30) {}

  void run() {
    // Ranks that share a device would disturb each other's figures for one device.
    if (context_.team.processes().size() == 1) {
      const Team whole = context_.first_device();
      Problem single = square(whole, {.model = "single_gpu"});
      one_device(whole, single);
      partitions(whole, single);
      const std::optional<StepOptions> best = strips(whole);
      if (best && (context_.on_gpu() || context_.quick)) project(whole, *best, single);
    }
    if (context_.team.size() > 1) real_devices();
  }

 private:
  [[nodiscard]] Problem square(const Team& team, const StepOptions& options) const {
    return {team, {size_, size_}, sweeps_, options};
  }

  /// One of so many parts of the square. It runs more sweeps, to be long enough to time.
  [[nodiscard]] Problem strip(const Team& team, int parts, const StepOptions& options,
                              const Experiment& experiment = {}) const {
    return {team, {size_ / parts, size_}, sweeps_ * std::min(parts, 2), options, experiment};
  }

  Compared compare(Problem& problem, Problem& baseline) const {
    return measure_beside([&] { return problem.rate(); }, [&] { return baseline.rate(); }, samples());
  }

  [[nodiscard]] int samples() const { return context_.quick ? 1 : 3; }

  void report(const std::string& group, const StepOptions& options, const Measured& rate, const Baseline& baseline,
              int devices = 0) const {
    context_.report({label(options), rate, std::string(rate_unit), {baseline}, false, group, devices});
  }

  enum class Flags { none, each };

  /// Those that suit the team's shape and can run on it. A notice names any that cannot.
  std::vector<StepOptions> variants(const Team& team, Flags with) {
    std::vector<StepOptions> all;
    for (const Model& model : models()) {
      const bool chosen = context_.models.empty() || std::ranges::count(context_.models, model.name) > 0;
      const bool suits =
          team.size() == 1 || (model.driver == Driver::process_per_device) == (team.processes().size() > 1);
      if (!chosen || !suits || model.one_device) continue;
      const std::size_t plain = all.size();
      all.push_back({.model = std::string(model.name)});
      for (const ModelFlag& flag : model_flags()) {
        if (with == Flags::none || !(model.accepts.*flag.member)) continue;
        all.push_back({.model = std::string(model.name)});
        all.back().flags.*flag.member = true;
      }
      if (all.size() - plain > 2) all.push_back({std::string(model.name), model.accepts});
    }
    std::erase_if(all, [&](const StepOptions& options) {
      const std::string obstacle = team.obstacle(find_model(options.model), options.flags);
      if (!obstacle.empty() && left_out_.insert(options.model).second && team.processes().rank() == 0) {
        notice(fmt::format("{} is left out: {}", label(options), obstacle));
      }
      return !obstacle.empty();
    });
    return all;
  }

  void one_device(const Team& whole, Problem& single) {
    for (const StepOptions& options : variants(whole, Flags::none)) {
      Problem problem = square(whole, options);
      const Compared& rates = on_one_device_[options.model] = compare(problem, single);
      report(fmt::format("{}^2 on one device", size_), options, rates.value, {"single_gpu", rates.baseline.median});
    }
  }

  void partitions(const Team& whole, Problem& single) {
    const std::string group = fmt::format("{}^2 on partitions of one device", size_);
    std::map<int, Team> teams{{1, whole}};
    for (int parts = 2; parts <= most_parts; parts *= 2) teams.emplace(parts, context_.first_device(parts));
    for (const StepOptions& options : variants(teams.at(most_parts), Flags::none)) {
      for (const auto& [parts, team] : teams) {
        Compared rates = on_one_device_.at(options.model);
        if (parts > 1) {
          Problem problem = square(team, options);
          rates = compare(problem, single);
        }
        report(group, options, rates.value, {"the whole device", rates.baseline.median}, parts);
      }
    }
    issuing(teams.at(most_parts));
  }

  void issuing(const Team& team) {
    const auto microseconds_of = [](Problem& problem) {
      return [&problem] {
        problem.rate();
        return problem.issue_microseconds();
      };
    };
    // The host's work does not depend on the size, and a strip takes the device less time.
    Problem plain = strip(team, most_parts, {.model = "single_threaded_copy"});
    for (const StepOptions& options : variants(team, Flags::none)) {
      if (options.model == "single_threaded_copy") continue;
      Problem problem = strip(team, most_parts, options);
      // More samples, since a run that starts on other buffers than any before it must capture its graphs.
      const Compared times = measure_beside(microseconds_of(problem), microseconds_of(plain), (3 * samples()) - 2);
      context_.report({.name = options.model,
                       .value = times.value,
                       .unit = "us",
                       .baselines = {{"single_threaded_copy", times.baseline.median}},
                       .group = fmt::format("host time to issue a pass for {} partitions", team.size())});
    }
  }

  /// Returns the fastest variant that could span a cluster, if any can run.
  std::optional<StepOptions> strips(const Team& whole) {
    Problem alone = strip(whole, most_parts, {.model = "single_gpu"}, {.no_exchange = true});
    std::optional<StepOptions> best;
    double best_share = 0;
    for (const StepOptions& options : variants(whole, Flags::each)) {
      Problem problem = strip(whole, most_parts, options, {.loopback = true});
      const Compared rates = compare(problem, alone);
      report(fmt::format("{} x {}, exchanging its halo with itself", size_, size_ / most_parts), options, rates.value,
             {"no exchange", rates.baseline.median});
      const double share = rates.value.median / rates.baseline.median;
      if (uses_processes(options) && options.model != "multi_node_p2p" && share > best_share) {
        best = options;
        best_share = share;
      }
    }
    return best;
  }

  /// With a process for each device, the host's work in the timed part is also that of the cluster.
  void project(const Team& whole, const StepOptions& options, Problem& single) const {
    const auto project_part = [&](const std::string& group, int parts, std::initializer_list<int> counts) {
      Problem part = strip(whole, parts, options, {.loopback = true});
      const Compared rates = compare(part, single);
      const Explanation plan = part.explain();
      for (const int devices : counts) {
        const double seconds = (part.gigacells() / rates.value.median) +
                               modelled_link_seconds(devices, plan.bytes_within_devices / 2, plan.depth);
        context_.report({label(options),
                         {devices * part.gigacells() / seconds},
                         std::string(rate_unit),
                         {{"linear scaling", devices * rates.baseline.median}, {"single_gpu", rates.baseline.median}},
                         true,
                         group,
                         devices});
      }
    };
    for (int parts = 1; parts <= most_parts; parts *= 2) {
      project_part(fmt::format("projected strong scaling of {}^2", size_), parts, {parts});
    }
    project_part(fmt::format("projected weak scaling, {}^2 on each device", size_), 1, {1, 2, 4, 8, 16, 32, 64});
  }

  /// The first rank alone times the baseline, while the others wait.
  void real_devices() {
    const Team& all = context_.team;
    std::optional<Problem> single;
    all.processes().agree([&] {
      if (all.processes().rank() != 0) return;
      single.emplace(make_team({context_.device()}), Index<2>{size_, size_}, sweeps_, StepOptions{"single_gpu"});
    });
    std::vector<Team> teams;
    const std::span<const Device> local = all.local_devices();
    for (int count = 2; count < std::ssize(local); count *= 2) {
      teams.push_back(make_team({local.begin(), local.begin() + count}));
    }
    teams.push_back(all);
    const bool sweeps_counts = teams.size() > 1;
    const std::string group = fmt::format("{}^2 on {}{} devices", size_, sweeps_counts ? "up to " : "", all.size());
    for (const Team& team : teams) {
      for (const StepOptions& options : variants(team, Flags::each)) {
        Problem problem = square(team, options);
        const Compared rates =
            measure_beside([&] { return problem.rate(); }, [&] { return single ? single->rate() : 1; }, samples());
        report(group, options, rates.value, {"linear scaling", team.size() * rates.baseline.median},
               sweeps_counts ? team.size() : 0);
      }
    }
  }

  const Context& context_;
  int size_;
  int sweeps_;
  std::map<std::string, Compared> on_one_device_;
  std::set<std::string> left_out_;
};

}  // namespace

void bench_models(const Context& context) { ModelsBench(context).run(); }

}  // namespace yoke::bench
