#include <algorithm>
#include <numeric>
#include <random>

#include "plan/placement.hpp"

namespace yoke::detail {
namespace {

/// Placement is a quadratic assignment problem, so this is a local search that swaps pairs. On small machines it is
/// restarted from several random placements.
class Placer {
 public:
  Placer(const std::vector<Transfer>& transfers, const Bandwidths& bandwidths)
      : bandwidths_(bandwidths), touching_(bandwidths.size()) {
    for (const Transfer& transfer : transfers) {
      if (transfer.from == transfer.to) continue;
      touching_[transfer.from].push_back(&transfer);
      touching_[transfer.to].push_back(&transfer);
    }
  }

  /// Improves `devices` until no swap helps, and returns its cost.
  double descend(std::vector<int>& devices) const {
    const int count = static_cast<int>(devices.size());
    for (bool improved = true; improved;) {
      improved = false;
      for (int a = 0; a < count; ++a) {
        for (int b = a + 1; b < count; ++b) {
          const double before = pair_cost(devices, a, b);
          std::swap(devices[a], devices[b]);
          if (clearly_less(pair_cost(devices, a, b), before)) {
            improved = true;
          } else {
            std::swap(devices[a], devices[b]);
          }
        }
      }
    }
    double total = 0;
    for (int part = 0; part < count; ++part) total += cost(devices, part, -1);
    return total;
  }

  /// Rounding must not reorder devices that are equally good.
  static bool clearly_less(double a, double b) { return a < b * (1 - 1e-9); }

 private:
  [[nodiscard]] double pair_cost(const std::vector<int>& devices, int a, int b) const {
    return cost(devices, a, -1) + cost(devices, b, a);
  }

  /// Sums the squares of the transfer times, which penalises the slowest link, because that sets the pace.
  [[nodiscard]] double cost(const std::vector<int>& devices, int part, int skipped_part) const {
    double sum = 0;
    for (const Transfer* transfer : touching_[part]) {
      if (transfer->from == skipped_part || transfer->to == skipped_part) continue;
      const double bandwidth = std::max(1.0, bandwidths_[devices[transfer->from]][devices[transfer->to]]);
      const double time = static_cast<double>(transfer->source.cells()) / bandwidth;
      sum += time * time;
    }
    return sum;
  }

  const Bandwidths& bandwidths_;
  std::vector<std::vector<const Transfer*>> touching_;
};

}  // namespace

std::vector<int> place_parts(const std::vector<Transfer>& transfers, const Bandwidths& bandwidths) {
  const Placer placer(transfers, bandwidths);
  std::vector<int> best(bandwidths.size());
  std::iota(best.begin(), best.end(), 0);
  double best_cost = placer.descend(best);

  std::mt19937 random(1);  // every rank must find the same placement
  const int restarts = best.size() > 3 && best.size() <= 16 ? 32 : 0;
  for (int restart = 0; restart < restarts; ++restart) {
    std::vector<int> devices = best;
    std::ranges::shuffle(devices, random);
    if (const double cost = placer.descend(devices); Placer::clearly_less(cost, best_cost)) {
      best = devices;
      best_cost = cost;
    }
  }
  return best;
}

}  // namespace yoke::detail
