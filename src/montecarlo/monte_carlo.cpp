#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/size.hpp>
#include <yoke/montecarlo/monte_carlo.hpp>

#include "montecarlo/dealer.hpp"
#include "montecarlo/tree.hpp"

namespace yoke {
namespace {

using detail::chunk_paths;
using detail::Dealer;
using detail::NodeRange;

std::optional<int> first_bad_item(std::span<const double> moments, int values) {
  const auto bad = std::ranges::find_if_not(moments, [](double number) { return std::isfinite(number); });
  if (bad == moments.end()) return {};
  return static_cast<int>((bad - moments.begin()) / detail::moments_size(values));
}

/// Kernels do not check their values, for speed. So this finds the first non-finite path of an item by running parts of
/// it again: chunk by chunk, and then by bisection.
NotFinite find_bad_path(Dealer& dealer, const NodeRange& range, int item) {
  const int problem = item / range.nodes;
  const auto spoilt = [&](std::int64_t first, std::int64_t end) {
    return first_bad_item(dealer.run({first, end}, problem, problem + 1), dealer.values()).has_value();
  };
  std::int64_t chunk = range.start_of(item % range.nodes);
  const std::int64_t end = chunk + range.paths_of(item % range.nodes);
  while (chunk + chunk_paths < end && !spoilt(chunk, chunk + chunk_paths)) chunk += chunk_paths;
  std::int64_t good = chunk;
  for (std::int64_t bad = std::min(end, chunk + chunk_paths); bad - good > 1;) {
    const std::int64_t middle = std::midpoint(good, bad);
    (spoilt(chunk, middle) ? bad : good) = middle;
  }
  return {problem, good};
}

}  // namespace

NotFinite::NotFinite(int problem, std::int64_t path)
    : Error(fmt::format("path {} of problem {} gave NaN, infinity, or a value too large to square; "
                        "Random(seed, {}) replays it",
                        path, problem, path)),
      problem_(problem),
      path_(path) {}

struct MonteCarlo::State {
  Dealer dealer;
  detail::MomentsTree tree{dealer.problems(), dealer.values()};
};

MonteCarlo::MonteCarlo(const Team& team, detail::PathProblems problems, MonteCarloOptions options)
    : state_(new State{{team, std::move(problems), std::move(options)}}) {}

MonteCarlo::MonteCarlo(MonteCarlo&&) noexcept = default;
MonteCarlo& MonteCarlo::operator=(MonteCarlo&&) noexcept = default;
MonteCarlo::~MonteCarlo() = default;

MonteCarlo::State& MonteCarlo::state() const {
  if (!state_) throw InputError("this MonteCarlo was moved from");
  return *state_;
}

int MonteCarlo::problems() const { return state().dealer.problems(); }
std::int64_t MonteCarlo::paths() const { return state().tree.paths(); }

MonteCarlo& MonteCarlo::restart(std::uint64_t seed) {
  state().dealer.set_seed(seed);
  state().tree.clear();
  return *this;
}

MonteCarlo& MonteCarlo::run(std::int64_t paths) {
  Dealer& dealer = state().dealer;
  detail::MomentsTree& tree = state().tree;
  std::optional<NotFinite> failure;  // every rank finds it, and throws it outside `collectively`, which would abort
  dealer.processes().collectively("MonteCarlo::run", [&] {
    dealer.processes().agree([&] {
      if (paths < 0 || paths > max_paths - tree.paths()) {
        throw InputError(fmt::format("cannot run {} more paths: a problem has from 0 to 2^53", paths));
      }
    });
    const std::int64_t end = tree.paths() + paths;
    dealer.require_same_run(tree.paths(), end);
    while (tree.paths() < end && !failure) {
      const NodeRange range = dealer.next_range(tree.paths() / chunk_paths * chunk_paths, end);
      const std::span<const double> moments = dealer.run(range, 0, dealer.problems() * range.nodes);
      if (const std::optional<int> item = first_bad_item(moments, dealer.values())) {
        failure = find_bad_path(dealer, range, *item);
      } else {
        tree.append(range, moments);
      }
    }
  });
  if (failure) throw NotFinite(*failure);
  return *this;
}

bool MonteCarlo::run_until(const ErrorTarget& target) {
  Dealer& dealer = state().dealer;
  dealer.processes().collectively("MonteCarlo::run_until", [&] {
    dealer.processes().agree([&] {
      if (!(target.standard_error > 0)) {
        throw InputError(fmt::format("the target standard error must be above 0, not {}", target.standard_error));
      }
      if (target.max_paths < 2 || target.max_paths > max_paths) {
        throw InputError(fmt::format("max_paths must be from 2 to 2^53, not {}", target.max_paths));
      }
    });
    dealer.require_same_target(target);
  });
  std::vector<Control> controls(target.controls.size());  // their means do not matter to a standard error
  std::ranges::transform(target.controls, controls.begin(), [](int value) { return Control{value}; });

  // Run at least one chunk before trusting the standard error, and grow by at most a factor of 8 before measuring it
  // again.
  for (std::int64_t wanted = chunk_paths;;) {
    run(std::max<std::int64_t>(std::min(wanted, target.max_paths) - paths(), 0));
    double worst = 0;
    for (int problem = 0; problem < problems(); ++problem) {
      const Estimate plain = estimate(problem);
      const double error = plain.controlled(controls).standard_error(target.value);
      worst = plain.variance(target.value) > 0 ? std::max(worst, error) : std::numeric_limits<double>::infinity();
    }
    if (worst <= target.standard_error) return true;
    if (paths() >= target.max_paths) return false;
    const double excess = worst / target.standard_error;
    const double growth = std::min(1.02 * excess * excess, 8.0);
    wanted = round_up<std::int64_t>(std::llround(growth * static_cast<double>(paths())), chunk_paths);
  }
}

Estimate MonteCarlo::estimate(int problem) const {
  if (problem < 0 || problem >= problems()) {
    throw InputError(fmt::format("there is no problem {}: they are numbered from 0 to {}", problem, problems() - 1));
  }
  if (paths() == 0) throw InputError("there is no estimate before some paths have run");
  Estimate estimate(state().dealer.values(), state().dealer.sums_in_float());
  state().tree.total(problem, estimate.moments_.data());
  return estimate;
}

}  // namespace yoke
