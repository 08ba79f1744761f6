#pragma once

#include <vector>

#include "stencil/run/stage_runner.hpp"

namespace yoke::detail {

/// The reductions of a step whose scalars the host keeps. The devices fill a slot for each step of a batch, and the
/// host adds up their shares when the batch is done.
class HostTotals {
 public:
  HostTotals(const BoundStep& step, const std::vector<StageRunner>& stages);

  /// The accumulators of a step with exact sums, one for each reduction.
  [[nodiscard]] LongAccumulator* accumulators(int local, int slot) const;
  void bring_to_host(int local, const Stream& stream, const instruction::Totals& totals) const;

  /// This rank's share of a batch that is done, [slot][reduction], for the slots before `first_exact`.
  [[nodiscard]] std::vector<Partial> fast_shares(int first_exact) const;
  /// Collective. The totals of the slots from `first_exact` on.
  [[nodiscard]] std::vector<Partial> exact_totals(int first_exact, int slots) const;

 private:
  const BoundStep& step_;
  const std::vector<StageRunner>& stages_;
  std::size_t count_;
  std::vector<Buffer> on_device_;
  std::vector<Buffer> on_host_;
};

}  // namespace yoke::detail
