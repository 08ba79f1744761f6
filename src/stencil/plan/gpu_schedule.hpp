#pragma once

// How a GPU runs a pipeline. A block streams a tile along the slowest axis, one slice (a row in 2D, a plane in 3D) in
// each iteration. Each word of each version stays in registers for as long as later iterations read it. Neighbours
// along a row come by shuffle, and in 3D those in other warps' rows come through shared memory. Tiles overlap by a rim,
// and so are independent.

#include <set>

#include <yoke/core/detail/warp.hpp>

#include "stencil/compile/device/pipeline_args.hpp"
#include "stencil/plan/footprint.hpp"
#include "stencil/plan/host_schedule.hpp"

namespace yoke::detail {

/// A thread holds `rows` x `width` cells of a slice.
struct GpuShape {
  int width = 0;
  int rows = 1;
  int warps = 1;
  int unroll = 1;
  int resident = 1;  ///< the blocks that a multiprocessor must have registers for
  /// How many slices are being copied to shared memory ahead of their use. With 0, each is loaded into registers one
  /// iteration ahead.
  int lookahead = 0;
  /// Whether the quick and edge forms start at even indices, so that the compiler knows each cell's colour.
  bool knows_parity = false;
  int lanes = warp_lanes;  ///< of a warp

  [[nodiscard]] int threads() const { return warps * lanes; }
  friend bool operator==(const GpuShape&, const GpuShape&) = default;
};

struct GpuSchedule {
  /// One word of a version.
  using Channel = std::pair<int, int>;

  struct Read {
    std::vector<Tap> taps;        ///< the functor's own
    std::vector<Tap> redirected;  ///< `taps`, and every read that a boundary can turn them into
    /// Whether the old values of a written field are loaded again for the cells outside the stage's box, instead of
    /// being carried in registers. That is valid when no earlier op of the pass has written there.
    bool reloads = false;
  };

  Pipeline pipeline;
  Rims rims;
  std::vector<std::vector<Read>> reads;  ///< for each op and access
  std::vector<Form> forms;               ///< for each op, the fastest form of the loop that includes it
  /// In iteration t, an op computes slice t - lag, and a version's slice t - lag becomes available.
  std::vector<int> op_lags;
  std::vector<int> version_lags;
  std::map<Channel, int> history;  ///< for each channel that is read, how many earlier slices are kept
  std::set<int> loaded;            ///< the origins that are loaded from memory
  std::map<int, int> word_bytes;   ///< of each origin in use
  Spread rim{};                    ///< covers the rims of all ops and loads
  /// A tile's iterations reach this far before its first slice and after its last.
  int iterations_before = 0;
  int iterations_after = 0;
  int axis = 0;

  /// The axis across a slice's rows. In 1D and 2D it has only one cell.
  [[nodiscard]] int row_axis() const { return 1 - axis; }
  [[nodiscard]] int words(const StepGraph& graph, int version) const;
  /// The size of one of the version's words in registers or shared memory.
  [[nodiscard]] int held_bytes(int version) const;
  /// How many iterations old the slice is that the op reads at this offset.
  [[nodiscard]] int age(int op, int version, const Index<3>& offset) const {
    return op_lags[op] - version_lags[version] - static_cast<int>(offset[axis]);
  }
};

GpuSchedule schedule_on_gpu(const StepGraph& graph, const Group& group, const std::vector<Footprint>& footprints);

/// The fields that each turn overwrites before it reads them, so that only the last of several passes need store them.
std::vector<int> scratch_fields(const StepGraph& graph, const Group& group, const GpuSchedule& schedule);

/// Whether the field's cells pass through shared memory on their way in and out, because no vector load fits their
/// size.
bool is_staged(const FieldNode& field);

/// The rows that warps pass to each other at one barrier.
struct RowExchange {
  struct Row {
    GpuSchedule::Channel channel;
    int age = 0;
    int row = 0;  ///< among those of the thread that has it

    friend auto operator<=>(const Row&, const Row&) = default;
  };

  std::map<Row, int> offsets;  ///< in bytes
  int bytes = 0;
};

/// The exchanges, keyed by the op that each must precede. They are merged as far as the order of the ops allows.
std::map<int, RowExchange> plan_row_exchanges(const GpuSchedule& schedule, const GpuShape& shape, Form form);

/// A block's shared memory. Row exchanges alternate between two banks at its start, so each needs only one barrier.
struct SharedLayout {
  int bank_bytes = 0;
  /// For each origin that is loaded through the ring of slots, its offset in the first slot.
  std::map<int, int> inputs;
  int slot_bytes = 0;
  int slots = 1;
  int output = 0;
  int bytes = 0;
};

SharedLayout lay_out_shared(const StepGraph& graph, const GpuSchedule& schedule, const GpuShape& shape);

/// The cells that a block owns, among those that it holds of a slice. Empty if the rim leaves none.
Box<3> owned_in_block(const StepGraph& graph, const GpuSchedule& schedule, const GpuShape& shape);

}  // namespace yoke::detail
