#pragma once

// Times named candidates, and caches the fastest under a key that includes the team's hardware.

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <yoke/comm/team.hpp>
#include <yoke/tune/tuning.hpp>

namespace yoke {

/// One way of doing some work. All ranks call its functions together, so they may be collective. One that throws on any
/// rank is rejected on all, except that a Timeout ends the search.
struct Candidate {
  /// The cache stores this, so it must mean the same in every build.
  std::string name;
  /// Does the work once, and returns the seconds that it took on this rank.
  std::function<double()> time;
  /// Optional. Does the work on fixed input, and returns a hash of this rank's result. The sum of all ranks' hashes
  /// must equal that of the default candidate.
  std::function<std::uint64_t()> digest;
  /// In any unit, or 0 if unknown. Cheap ones are tried first, and one that costs three times the cheapest is pruned.
  double modelled_cost = 0;
  /// Optional. Called first, and not charged to the budget. Use it to start a library, which could take the whole
  /// budget.
  std::function<void()> start;
};

/// A search in rounds, for candidates that are too many to list. Each round races its candidates against the leader.
struct Search {
  using Round = std::function<std::vector<Candidate>(const std::string& leader)>;

  /// All that the winner depends on besides the machine and its software.
  std::vector<KeyPart> problem;
  /// The default: the first leader, and the reference for the others' bits.
  Candidate first;
  std::vector<Round> rounds;
  /// Whether a pinned or cached name is that of a candidate in this search.
  std::function<bool(const std::string& name)> offers;
  /// How long the work would take untuned.
  double expected_seconds = std::numeric_limits<double>::infinity();
};

/// `Tune::automatic` searches only if the work is expected to take at least this many times the search's budget.
inline constexpr double budgets_to_repay = 10;

/// All ranks call `tune` with the same candidates, and get the same answer. Only the first rank uses the cache, and its
/// options apply to all. Throws InputError if the pinned name is not a candidate, and Unavailable if the default
/// candidate fails.
Tuning tune(const Team& team, const Search& search, const TuneOptions& options = {});
/// A search of one round, whose first candidate is the default. The candidates' names become part of the key.
Tuning tune(const Team& team, std::vector<KeyPart> problem, const std::vector<Candidate>& candidates,
            const TuneOptions& options = {});

/// The models that a search considers: those that can run and that suit the launch, with one process or with several.
/// All ranks call it.
std::vector<const Model*> tunable_models(const Team& team, const ModelFlags& flags = {});

}  // namespace yoke
