// Candidates take turns, one sample each per lap, so that a device clock that drops under load slows them all alike.
// Those that are clearly behind drop out, and the laps end once the timings of the rest are stable.

#include <algorithm>
#include <cmath>
#include <functional>
#include <list>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/deadline.hpp>
#include <yoke/core/error.hpp>

#include "comm/members.hpp"
#include "tune/race.hpp"

namespace yoke::detail {
namespace {

constexpr double pruning_ratio = 3;
constexpr int least_laps = 5;
constexpr int most_laps = 41;
/// A median is stable once its standard error is below this share of it. A challenger must win by as much.
constexpr double precision = 0.005;
/// A spread above this is too large to come from a drifting clock rate, and counts as noise.
constexpr double noisy_spread = 0.2;

struct Runner {
  Candidate candidate;
  std::vector<double> samples;  ///< of its latest round, sorted
  std::string rejection;
  bool checked = false;
  double turn_seconds = 0;  ///< how much of the budget its latest turn took

  [[nodiscard]] bool is_rejected() const { return !rejection.empty(); }
  [[nodiscard]] double quantile(double share) const {
    const double position = share * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                     position - static_cast<double>(below));
  }
  [[nodiscard]] double median() const { return quantile(0.5); }
  [[nodiscard]] double spread() const { return median() > 0 ? (quantile(0.75) - quantile(0.25)) / median() : 0; }
  [[nodiscard]] bool is_stable() const { return spread() / std::sqrt(samples.size()) <= precision; }
};

class Race {
 public:
  Race(ProcessGroup& group, const Candidate& first) : group_(group), runners_{{first}}, leader_(&runners_.front()) {
    take_turn(*leader_);
    if (leader_->is_rejected())
      throw Unavailable(fmt::format("the default candidate \"{}\" {}", first.name, leader_->rejection));
  }

  [[nodiscard]] double elapsed() const { return elapsed_; }

  void run_round(const Search::Round& round, double deadline) {
    const std::vector<Runner*> challengers = line_up(round(leader_->candidate.name));
    // The first lap may take only half of the time, so that some is left to compare the candidates that it reached.
    const double last_entry = (elapsed_ + deadline) / 2;
    std::vector<Runner*> field;
    for (Runner* runner : challengers) {
      if (elapsed_ + leader_->turn_seconds > last_entry) break;
      runner->samples.clear();
      take_turn(*runner);
      if (!runner->is_rejected()) field.push_back(runner);
    }
    if (field.empty()) return;
    leader_->samples.clear();  // the device may have been cooler when they were taken
    take_turn(*leader_);
    if (!leader_->is_rejected()) field.push_back(leader_);

    const std::vector<Runner*> entrants = field;
    for (int lap = 2; lap <= most_laps && !field.empty() && elapsed_ + lap_seconds(field) <= deadline; ++lap) {
      std::ranges::reverse(field);  // so that a steady drift favours nobody
      for (Runner* runner : field) take_turn(*runner);
      // If all the remaining candidates are noisy or rejected, the others may have been dropped because of samples that
      // were lucky or no longer count. Bring them back.
      const auto is_doubtful = [](const Runner* each) { return each->is_rejected() || each->spread() > noisy_spread; };
      if (std::ranges::all_of(field, is_doubtful)) {
        std::ranges::copy_if(entrants, std::back_inserter(field),
                             [&](const Runner* runner) { return std::ranges::count(field, runner) == 0; });
      }
      std::erase_if(field, std::mem_fn(&Runner::is_rejected));
      if (field.empty()) break;
      drop_those_behind(field, lap);
      if (lap >= least_laps && (field.size() == 1 || std::ranges::all_of(field, &Runner::is_stable))) break;
    }
    crown(field);
  }

  [[nodiscard]] Tuning result() const {
    Tuning tuning{.source = Tuning::Source::tuned,
                  .choice = leader_->candidate.name,
                  .search_seconds = elapsed_ + starting_seconds_};
    for (const Runner& runner : runners_) {
      CandidateTiming timing{.name = runner.candidate.name, .rejection = runner.rejection};
      if (!runner.samples.empty()) {
        timing = {timing.name, runner.median(), runner.spread(), static_cast<int>(runner.samples.size())};
      } else if (timing.rejection.empty()) {
        timing.rejection = "not reached within the budget";
      }
      tuning.candidates.push_back(timing);
    }
    return tuning;
  }

 private:
  /// The challengers that are worth timing, the most promising first.
  std::vector<Runner*> line_up(std::vector<Candidate> candidates) {
    std::ranges::stable_sort(candidates, {}, &Candidate::modelled_cost);
    double cheapest = 0;
    std::vector<Runner*> field;
    for (const Candidate& candidate : candidates) {
      if (cheapest == 0) cheapest = candidate.modelled_cost;
      auto runner = std::ranges::find(runners_, candidate.name, [](const Runner& each) { return each.candidate.name; });
      if (runner == runners_.end()) {
        runner = runners_.insert(runner, {candidate});
        if (candidate.modelled_cost > pruning_ratio * cheapest) runner->rejection = "pruned by the cost model";
      }
      if (&*runner != leader_ && !runner->is_rejected() && std::ranges::count(field, &*runner) == 0)
        field.push_back(&*runner);
    }
    return field;
  }

  static double lap_seconds(const std::vector<Runner*>& field) {
    double seconds = 0;
    for (const Runner* runner : field) seconds += runner->turn_seconds;
    return seconds;
  }

  /// Noise only ever adds time, so a candidate whose best sample is well behind the best median cannot win.
  static void drop_those_behind(std::vector<Runner*>& field, int lap) {
    const double limit = std::ranges::min(field, {}, &Runner::median)->median() * (lap < least_laps ? 1.1 : 1.03);
    std::erase_if(field, [&](const Runner* runner) { return runner->samples.front() > limit; });
  }

  void crown(const std::vector<Runner*>& field) {
    if (field.empty()) throw Unavailable(fmt::format("\"{}\" {}", leader_->candidate.name, leader_->rejection));
    Runner* best = std::ranges::min(field, {}, &Runner::median);
    if (leader_->is_rejected() || best->median() < leader_->median() * (1 - precision)) leader_ = best;
  }

  void take_turn(Runner& runner) {
    if (!std::exchange(runner.checked, true)) {
      if (runner.candidate.start) start_up(runner);
      if (runner.candidate.digest && !runner.is_rejected()) check_bits(runner);
    }
    if (runner.is_rejected()) return;
    const double start = elapsed_;
    const double seconds = std::ranges::max(on_all_ranks<double>(runner, [&] {
      const double mine = runner.candidate.time();
      if (!std::isfinite(mine) || mine < 0) throw Error(fmt::format("it took {} seconds", mine));
      return mine;
    }));
    runner.turn_seconds = elapsed_ - start;
    if (!runner.is_rejected()) runner.samples.insert(std::ranges::upper_bound(runner.samples, seconds), seconds);
  }

  void start_up(Runner& runner) {
    const double before = elapsed_;
    on_all_ranks<char>(runner, [&] {
      runner.candidate.start();
      return char{};
    });
    starting_seconds_ += std::exchange(elapsed_, before) - before;
  }

  void check_bits(Runner& runner) {
    std::uint64_t sum = 0;
    for (const std::uint64_t digest : on_all_ranks<std::uint64_t>(runner, runner.candidate.digest)) sum += digest;
    if (runner.is_rejected()) return;
    if (!reference_) reference_ = sum;
    if (sum != *reference_) runner.rejection = "gave different bits";
  }

  /// Runs `work` on every rank, and returns all the results. Rejects the runner if it throws on any rank. Also updates
  /// `elapsed_`, to the same value on all ranks.
  template <class T>
  std::vector<T> on_all_ranks(Runner& runner, const std::function<T()>& work) {
    T mine{};
    std::string failure;
    try {
      mine = work();
    } catch (const Timeout&) {
      throw;
    } catch (const std::exception& error) {
      failure = fmt::format("failed: {}", error.what());
    }
    group_.enter("timing a candidate");
    runner.rejection = first_complaint(group_, failure);
    if (runner.is_rejected()) runner.samples.clear();
    const double now = watch_.elapsed().count();
    elapsed_ = std::ranges::max(group_.all_gather_values<double>({&now, 1})) - starting_seconds_;
    return group_.all_gather_values<T>({&mine, 1});
  }

  ProcessGroup& group_;
  Stopwatch watch_;
  double elapsed_ = 0;  ///< of the budget, on the rank that has taken longest
  double starting_seconds_ = 0;
  std::list<Runner> runners_;
  Runner* leader_;
  std::optional<std::uint64_t> reference_;
};

}  // namespace

Tuning race(ProcessGroup& group, const Search& search, double budget_seconds) {
  Race race(group, search.first);
  auto rounds_left = static_cast<double>(search.rounds.size());
  for (const Search::Round& round : search.rounds)
    race.run_round(round, race.elapsed() + (budget_seconds - race.elapsed()) / rounds_left--);
  return race.result();
}

}  // namespace yoke::detail
