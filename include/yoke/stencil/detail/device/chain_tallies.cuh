#pragma once

// One thread's reductions, for each sweep of a SweepChain.
//
// A reduction must count each cell once in every sweep. All sweeps start counting at the same moment, when the last one
// starts storing, and all stop together. An earlier sweep is then some slices ahead, so the range that it counts is
// shifted from the range that the tile owns. Every tile shifts it by the same amount, so the previous tile, on this
// device or another, has counted exactly up to where this one starts. One loop without tests therefore serves from a
// tile's first slice to its last, except where it meets the end of the stage's box.

#include <yoke/stencil/detail/device/chain_lanes.cuh>

namespace yoke::detail {

/// A thread's float sums are moved into these doubles after a bounded run. They are in shared memory to save registers.
template <class P, class Shape>
struct WidenedSums {
  double sums[Shape::depth * P::reductions | 1];  // odd, so that threads use different banks
};

/// Masks have a bit for each of the thread's cells in a slice, row by row.
template <class P, class Shape>
class ChainTallies {
  static constexpr int depth = Shape::depth;
  static constexpr int width = Shape::width;
  static constexpr int rows = Shape::rows;

 public:
  /// A rim may end within a wide lane, so each quad has its own tally. No cell then has to test whether it is owned.
  static constexpr int quads = ceil_div(width, quad_cells);
  static constexpr unsigned all_cells = (1U << rows * width) - 1;
  /// A patch has more cells than a thread has predicate registers. So each row is summed apart, with a test for each
  /// column, and the row is tested as its sum joins the tally.
  static constexpr bool sums_by_row = P::dimensions == 3 && P::reductions > 0;
  /// The number of slices after which `widen` must be called.
  static constexpr int narrow_run = ceil_div(narrow_run_cells, sums_by_row ? rows : width / quads);

  __device__ __forceinline__ ChainTallies(WidenedSums<P, Shape>& widened, unsigned owned)
      : widened_(widened), owned_(owned) {}

  /// `computed` masks the cells that lie in the stage's box.
  __device__ __forceinline__ void start(unsigned computed) {
    if constexpr (sums_by_row) find_counted_rows_and_columns(computed & owned_);
    clear();
  }

  [[nodiscard]] __device__ __forceinline__ unsigned owned() const { return owned_; }
  [[nodiscard]] __device__ __forceinline__ bool counts_row(int j) const { return counts_row_[j]; }
  [[nodiscard]] __device__ __forceinline__ bool counts_column(int i) const { return counts_column_[i]; }

  [[nodiscard]] __device__ __forceinline__ bool counts_whole_quads(unsigned computed) const {
    bool whole = true;
#pragma unroll
    for (int quad = 0; quad < quads; ++quad)
      whole = whole && (!owns(quad) || (computed & ~owned_ & cells_of(quad)) == 0);
    return whole || P::reductions == 0;
  }

  /// The tallies that the cells of column i feed in sweep s.
  __device__ __forceinline__ auto& at(int s, int i) { return tallies_[s][i / quad_cells]; }

  /// Computes a row, and keeps its terms only if it is counted. A patch's lane is a single quad.
  template <class F>
  __device__ __forceinline__ void add_row(int s, bool counted, F compute_row) {
    if constexpr (!sums_by_row) return compute_row();
    Tally(&tallies)[P::tallies] = tallies_[s][0];
    Tally before[P::tallies];
    for_each_reduction<P>([&](int r, ReduceOp op) {
      before[r] = tallies[r];
      if (adds(op)) tallies[r].narrow = -0.0F;
    });
    compute_row();
    for_each_reduction<P>([&](int r, ReduceOp op) {
      if (adds(op)) tallies[r].narrow += before[r].narrow;
      tallies[r] = select(counted, tallies[r], before[r]);
    });
  }

  __device__ __forceinline__ void clear() {
    for_each_tally([&](int s, int r, ReduceOp op) {
      widened_.sums[s * P::reductions + r] = 0;
      for (Tally(&quad)[P::tallies] : tallies_[s]) quad[r] = Tally::start(op);
    });
  }

  __device__ __forceinline__ void widen() {
    for_each_tally([&](int s, int r, ReduceOp op) {
      if (!adds(op)) return;
      float sum = -0.0F;  // -0 + x is x, so the compiler drops the first addition
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) {
        if (owns(quad)) sum += tallies_[s][quad][r].narrow;
        tallies_[s][quad][r].narrow = 0;
      }
      widened_.sums[s * P::reductions + r] += sum;
    });
  }

  /// Sweep s of the chain is sweep `first_sweep` + s of the pass, and writes nothing where that is negative.
  __device__ __forceinline__ void write_partials(const SweepArgs& args, int first_sweep, int item, bool again) const {
    for_each_tally([&](int s, int r, ReduceOp op) {
      Partial mine{adds(op) ? widened_.sums[s * P::reductions + r] : identity(op), 0};
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) {
        if (owns(quad)) mine = combine(op, mine, tallies_[s][quad][r].partial(op));
      }
      mine = warp_total(op, mine);
      if (threadIdx.x % warp_lanes != 0 || first_sweep + s < 0) return;
      Partial& partial = args.partials[((first_sweep + s) * P::reductions + r) * args.items + item];
      partial = again ? combine(op, partial, mine) : mine;
    });
  }

 private:
  __device__ __forceinline__ static constexpr unsigned cells_of(int quad) {
    return quads == 1 ? all_cells : ((1U << quad_cells) - 1) << quad * quad_cells;
  }
  [[nodiscard]] __device__ __forceinline__ bool owns(int quad) const { return (owned_ & cells_of(quad)) != 0; }

  __device__ __forceinline__ void find_counted_rows_and_columns(unsigned counted) {
    unsigned columns = 0;
#pragma unroll
    for (int j = 0; j < rows; ++j) {
      const unsigned row = counted >> j * width & ((1U << width) - 1);
      counts_row_[j] = keep_in_register(row != 0) != 0;
      columns |= row;
    }
#pragma unroll
    for (int i = 0; i < width; ++i) counts_column_[i] = keep_in_register(has(columns, i)) != 0;
  }

  template <class F>
  __device__ __forceinline__ static void for_each_tally(F body) {
#pragma unroll
    for (int s = 0; s < depth; ++s) for_each_reduction<P>([&](int r, ReduceOp op) { body(s, r, op); });
  }

  WidenedSums<P, Shape>& widened_;
  unsigned owned_;
  bool counts_row_[rows];
  bool counts_column_[width];
  Tally tallies_[depth][quads][P::tallies];
};

}  // namespace yoke::detail
