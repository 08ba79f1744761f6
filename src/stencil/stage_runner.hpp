#pragma once

#include <memory>
#include <vector>

#include "stencil/state.hpp"
#include "stencil/sweeper.hpp"

namespace yoke::detail {

/// The most steps between two looks of the host. Each has a slot in the rings of reductions and points.
inline constexpr int batch_slots = 192;

/// Some consecutive steps that one pass over memory computes.
struct Pass {
  std::int64_t step = 0;
  int slot = 0;
  int sweeps = 1;
  bool exact = false;
};

/// Launches one stage on the local devices, and keeps its reductions.
class StageRunner {
 public:
  struct Options {
    int depth = 1;
    bool checked = false;
    int tile = 0;
    Index<3> edges{};       ///< if not 0, the cells this near the part's ends along an axis are launched apart
    bool box_only = false;  ///< leaves a `next` buffer unwritten outside the stage's box
  };

  /// The buffers of one pass: for each operand that is a field, and for each `next`, the one that it replaces.
  struct Buffers {
    std::vector<const Storage*> operands;
    std::vector<const Storage*> previous;
  };

  enum class Cells { edges, interior };

  StageRunner(const GridState& grid, const StageAction& stage, const Options& options);

  /// Must come before `sweep` in an exact pass.
  void clear_exact(int local, const Stream& stream, const Pass& pass) const;
  void sweep(int local, const Stream& stream, Cells cells, const Buffers& buffers, const Pass& pass) const;
  /// Brings the first `slots` slots' reductions to the host. Exact sums come from `first_exact` on.
  void total(int local, const Stream& stream, int slots, int first_exact) const;

  /// Once `total` is done. Reductions are numbered within this stage.
  [[nodiscard]] const Partial& partial(int local, int slot, int reduction) const;
  [[nodiscard]] const LongAccumulator& exact_sum(int local, int slot, int reduction) const;
  [[nodiscard]] const std::vector<std::shared_ptr<ReductionState>>& reductions() const { return reductions_; }

  /// The parameters as they now are. Passes use those of the latest call.
  const ParameterValues& read_parameters();

 private:
  struct Piece {
    Cells cells;
    Box<3> work;
    std::ptrdiff_t first_item;
    std::unique_ptr<Sweeper> sweeper;
  };

  struct OnDevice {
    SweepArgs args{};
    std::vector<Piece> pieces;
    Buffer ring;
    Buffer exact;
    Buffer host_totals;
    Buffer host_exact;
  };

  [[nodiscard]] SweepArgs geometry(const GridState& grid, int local) const;
  void allocate_rings(OnDevice& on, const Stream& stream) const;

  const StageAction& stage_;
  std::vector<std::shared_ptr<ReductionState>> reductions_;
  ReduceOps ops_{};
  ParameterValues parameters_{};
  std::vector<OnDevice> devices_;
};

}  // namespace yoke::detail
