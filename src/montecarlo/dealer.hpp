#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <yoke/comm/team.hpp>
#include <yoke/montecarlo/monte_carlo.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

/// Deals items to a team's devices round-robin, and gathers their moments on every rank. It works in rounds of a
/// fraction of a second, so that progress can be reported and a long run does not time out. All ranks make the same
/// calls.
class Dealer {
 public:
  Dealer(Team team, PathProblems problems, MonteCarloOptions options);

  [[nodiscard]] ProcessGroup& processes() const { return team_.processes(); }
  [[nodiscard]] int problems() const { return static_cast<int>(problems_.steps.size()); }
  [[nodiscard]] int values() const { return problems_.values; }
  [[nodiscard]] bool sums_in_float() const { return problems_.sums_in_float; }
  void set_seed(std::uint64_t seed) { options_.seed = seed; }

  /// Throws InputError unless all ranks have this seed and these paths.
  void require_same_run(std::int64_t first, std::int64_t end) const;
  void require_same_target(const ErrorTarget& target) const;
  /// The next range to run, out of the paths from `first` up to `end`. `first` is the start of a chunk.
  [[nodiscard]] NodeRange next_range(std::int64_t first, std::int64_t end) const;
  /// The moments of the range's items from `first` up to `end`, valid until the next call.
  [[nodiscard]] std::span<const double> run(const NodeRange& range, int first, int end);

 private:
  struct Worker {
    Buffer functors;
    Buffer chunk_moments;
    Buffer item_moments;
    Buffer results;  ///< pinned
    Stream stream;   ///< last, so that its work ends before the memory goes
  };

  /// Leaves the moments of each local device's items in `dealt_`, with room for `most_items` each.
  void run_locally(const NodeRange& range, int first, int end, int most_items);
  void run_round(const NodeRange& range, int first, int end, double* moments);

  Team team_;
  PathProblems problems_;
  MonteCarloOptions options_;
  std::vector<Worker> workers_;
  std::vector<double> dealt_;  // this and `moments_` are reused: touching fresh pages costs as much as a GPU's round
  std::vector<double> moments_;
  int most_steps_ = 1;
  std::int64_t least_chunks_ = 1;  ///< the fewest chunks that keep a device busy
  std::int64_t budget_ = 1;        ///< a device's chunks in one round, times their steps
};

}  // namespace yoke::detail
