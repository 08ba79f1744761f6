#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/tune/cache.hpp>
#include <yoke/tune/tuner.hpp>

#include "tune/cache_folder.hpp"
#include "tune/entry_json.hpp"
#include "tune/key.hpp"
#include "tune/race.hpp"

namespace yoke {
namespace {

Tune mode_of(const TuneOptions& options) {
  if (options.mode) return *options.mode;
  const char* text = std::getenv("YOKE_TUNE");
  try {
    return text == nullptr || *text == '\0' ? Tune::automatic : parse_tune(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("YOKE_TUNE: {}", error.what()));
  }
}

/// What the first rank decides for all ranks, because their environments, clocks and file systems may differ.
struct Plan {
  Tune mode = Tune::off;
  double budget_seconds = 0;
  bool repays = false;
  bool may_be_cached = false;
};

class Tuner {
 public:
  Tuner(const Team& team, const Search& search, const TuneOptions& options)
      : team_(team),
        group_(team.processes()),
        search_(search),
        options_(options),
        cache_(options.cache_folder.empty() ? tuning_cache_folder() : options.cache_folder, search.problem) {}

  [[nodiscard]] Tuning choose() const {
    if (const std::string pin = group_.all_gather_text(options_.pin).front(); !pin.empty()) {
      if (!search_.offers(pin)) {
        throw InputError(fmt::format(R"(cannot pin "{}": there is no such candidate here; the default is "{}")", pin,
                                     search_.first.name));
      }
      return {Tuning::Source::pinned, pin, pin};
    }
    const Plan plan = make_plan();
    if (plan.mode == Tune::off) return {Tuning::Source::off, search_.first.name};

    const bool searches = plan.mode == Tune::force || plan.repays;
    std::vector<KeyPart> key = search_.problem;
    if (searches || plan.may_be_cached) std::ranges::move(detail::machine_key(team_), std::back_inserter(key));
    if (std::optional<Tuning> cached = plan.may_be_cached ? look_up(key) : std::nullopt) return *cached;
    if (!searches && plan.may_be_cached)  // the key lets a user see what has changed
      return {Tuning::Source::untuned, search_.first.name,
              "nothing usable is cached under this key, and the run is short", key};
    if (!searches) return {Tuning::Source::untuned, search_.first.name, "nothing is cached, and the run is short"};

    Tuning tuning = detail::race(group_, search_, plan.budget_seconds);
    tuning.key = std::move(key);
    tuning.environment = detail::device_variables(group_);
    tuning.modelled = team_.local_devices().front().info().modelled_time;
    if (group_.rank() == 0) cache_.store(tuning);
    return tuning;
  }

 private:
  [[nodiscard]] Plan make_plan() const {
    Plan plan;
    group_.agree([&] {
      if (group_.rank() != 0) return;
      const double budget = options_.budget_seconds;
      if (!(budget > 0)) throw InputError(fmt::format("a tuning budget must be positive, not {} seconds", budget));
      plan = {mode_of(options_), budget, search_.expected_seconds >= budgets_to_repay * budget};
      plan.may_be_cached = plan.mode == Tune::automatic && cache_.exists();
    });
    group_.broadcast(std::as_writable_bytes(std::span(&plan, 1)), 0);
    return plan;
  }

  [[nodiscard]] std::optional<Tuning> look_up(const std::vector<KeyPart>& key) const {
    std::optional<Tuning> tuning = group_.rank() == 0 ? cache_.load(key) : std::nullopt;
    if (group_.size() > 1) {
      const std::string text = group_.all_gather_text(tuning ? detail::entry_to_json(*tuning) : "").front();
      if (!text.empty()) tuning = detail::entry_from_json(text);
    }
    if (!tuning || search_.offers(tuning->choice)) return tuning;
    if (group_.rank() == 0)
      notice(fmt::format("ignoring the cached choice \"{}\": it cannot run here", tuning->choice));
    return std::nullopt;
  }

  const Team& team_;
  ProcessGroup& group_;
  const Search& search_;
  const TuneOptions& options_;
  detail::CacheFolder cache_;
};

}  // namespace

Tuning tune(const Team& team, const Search& search, const TuneOptions& options) {
  if (!search.first.time || !search.offers) throw InputError("a search needs `first.time` and `offers`");
  Tuning tuning;
  team.processes().collectively("tune", [&] { tuning = Tuner(team, search, options).choose(); });
  return tuning;
}

Tuning tune(const Team& team, std::vector<KeyPart> problem, const std::vector<Candidate>& candidates,
            const TuneOptions& options) {
  if (candidates.empty()) throw InputError("there are no candidates to tune");
  const auto named = [&](const std::string& name) { return std::ranges::count(candidates, name, &Candidate::name); };
  for (const Candidate& candidate : candidates) {
    if (named(candidate.name) > 1) throw InputError(fmt::format("two candidates are named \"{}\"", candidate.name));
    if (candidate.digest && !candidates.front().digest) {
      throw InputError(fmt::format(R"(candidate "{}" has a digest, but the default "{}" has none to compare it with)",
                                   candidate.name, candidates.front().name));
    }
    problem.push_back({"candidate", candidate.name});
  }
  const Search search{.problem = std::move(problem),
                      .first = candidates.front(),
                      .rounds = {[&](const std::string& /*leader*/) { return candidates; }},
                      .offers = named};
  return tune(team, search, options);
}

}  // namespace yoke
