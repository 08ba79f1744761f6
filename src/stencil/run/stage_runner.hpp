#pragma once

#include <memory>
#include <vector>

#include <yoke/stencil/step.hpp>

#include "stencil/bound_step.hpp"
#include "stencil/plan/script.hpp"
#include "stencil/run/sweeper.hpp"

namespace yoke::detail {

/// The boxes in which a pass sweeps `work`, each with whether it is an edge of the part `owned`.
std::vector<std::pair<bool, Box<3>>> pieces_of(const Box<3>& work, const Box<3>& owned, const Index<3>& edges,
                                               const Index<3>& extra);

/// Launches one stage on the local devices, and keeps the partial results of its reductions.
class StageRunner {
 public:
  /// What a launch on one device accesses besides fields.
  struct Scalars {
    const double* registers = nullptr;
    LongAccumulator* accumulators = nullptr;  ///< for the step's reductions, in an exact sweep
    const int* skip = nullptr;
  };

  /// The fields are in their grids' layouts. Without `rings`, every sweep is exact.
  StageRunner(const BoundStep& step, const pass::Sweep& pass, const StepOptions& options, bool rings);

  void sweep(int local, const Stream& stream, const instruction::Sweep& sweep, const StorageTable& storages,
             const Scalars& scalars) const;
  /// All of a launch's arguments but its fields and its work.
  [[nodiscard]] SweepArgs arguments(int local, int slot, std::ptrdiff_t first_item, const Scalars& scalars) const;
  /// Makes room for so many partials in each slot, which a fused pass writes.
  void widen_ring(int local, std::ptrdiff_t items);
  /// Brings the first `slots` slots' partials to the host.
  void total(int local, const Stream& stream, int slots) const;
  /// Valid once the work of `total` has finished. Reductions are numbered within this stage.
  [[nodiscard]] const Partial& partial(int local, int slot, int reduction) const;

  /// Takes the parameters as they now are, for the sweeps from here on. True if any has changed.
  bool read_parameters();
  /// A StrayRead that a finished sweep made on a local device, or 0.
  [[nodiscard]] unsigned stray_read() const;
  /// The error message for such a read.
  [[nodiscard]] std::string describe_stray_read(unsigned word) const;

 private:
  struct Piece {
    bool is_edge;
    Box<3> work;
    std::ptrdiff_t first_item;
    std::unique_ptr<Sweeper> sweeper;
  };

  struct OnDevice {
    SweepArgs args{};
    std::vector<Piece> pieces;
    Buffer ring;
    Buffer host_totals;
    Buffer stray;  ///< pinned, and written only in error
  };

  [[nodiscard]] SweepArgs geometry(int local, int depth) const;
  void allocate_ring(int local);
  [[nodiscard]] MemoryAccess read_of_other_grid(int local, int position, const Box<3>& work,
                                                const Storage& storage) const;

  const BoundStep& step_;
  const StageNode& node_;
  const StageAction& action_;
  ReduceOps ops_{};
  std::vector<OnDevice> devices_;
};

}  // namespace yoke::detail
