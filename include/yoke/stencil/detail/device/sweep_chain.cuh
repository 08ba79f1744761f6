#pragma once

// A few consecutive sweeps in one warp's registers. Both fused kernels are built from this.
//
// Slices stream through along the slowest axis: rows in 2D, planes in 3D. For radius R, each sweep keeps its last 2R +
// 1 input slices and trails the sweep before it by R. Neighbours in x come by shuffle, so each sweep leaves R more
// columns invalid at the warp's sides. In 3D a warp's first and last rows go to its neighbours through shared memory.

#include <yoke/stencil/detail/device/chain_tallies.cuh>

namespace yoke::detail {

/// The tests that a slice needs. `none`: all its cells are in the box. `cells`: each cell is tested, at the sides of
/// the box. `all`: each sweep is tested too, at the ends of the box or when a pass has fewer sweeps than the chain.
enum class Tests { none, cells, all };

/// A program whose fields are wired as `Wires::next_of` says: for each operand that reads a field which the stage
/// replaces, the `next` operand that replaces it, and else -1. Fused kernels are instantiated on these.
template <class P, class Wires>
struct Wired : P {
  template <int I>
  static constexpr int next_of = Wires::next_of(I);
  YOKE_FUNCTION static constexpr bool is_replaced(int position) { return Wires::next_of(position) >= 0; }
};

/// Whether each sweep reads this operand from the results of the sweep before.
template <class P, int I>
inline constexpr bool evolves = P::template next_of<I> >= 0;
/// Whether this operand is the same for every sweep. It is then read through the cache.
template <class P, int I>
inline constexpr bool is_coefficient = is_read_only_field(P::template At<I>::role) && !evolves<P, I>;

/// The largest radius at which the evolving fields, or else the coefficients, are read. -1 if there are none.
template <class P>
YOKE_FUNCTION constexpr int widest_read(bool evolving, bool only_windows = false) {
  constexpr Operands operands = P::operands;
  int radius = -1;
  for (int position = 0; position < P::count; ++position) {
    const OperandInfo& operand = operands[position];
    if (is_read_only_field(operand.role) && P::is_replaced(position) == evolving &&
        (operand.is_window() || !only_windows))
      radius = std::max(radius, operand.radius());
  }
  return radius;
}

template <class P, class F>
__device__ __forceinline__ void for_each_evolving(F body) {
  for_each_operand<P>([&]<int I>(Int<I> operand) {
    if constexpr (evolves<P, I>) body(operand);
  });
}

template <class P, class F>
__device__ __forceinline__ void for_each_coefficient(F body) {
  for_each_operand<P>([&]<int I>(Int<I> operand) {
    if constexpr (is_coefficient<P, I>) body(operand);
  });
}

/// The distance along an axis from the first stored cell to the stored cell nearest `position`. Clamping is safe
/// because no result that is kept depends on a cell that is not stored.
__device__ __forceinline__ int nearest_stored(const SweepArgs& args, int axis, int position) {
  const int origin = static_cast<int>(args.stored.begin[axis]);
  return min(max(position, origin), static_cast<int>(args.stored.end[axis]) - 1) - origin;
}

/// A thread holds `Shape::width` x `Shape::rows` cells of each slice, for `Shape::depth` sweeps, in a block of at most
/// `Shape::threads`.
template <class P, class Shape>
class SweepChain {
  template <int I>
  using At = typename P::template At<I>;
  template <int I>
  using LaneOf = Lane<typename At<I>::Element, Shape::width>;

  static constexpr int depth = Shape::depth;
  static constexpr int width = Shape::width;
  static constexpr int rows = Shape::rows;
  static constexpr int radius = P::radius;
  static constexpr bool planes = P::dimensions == 3;
  static constexpr int side = planes ? radius : 0;  ///< the rows of other warps that a thread reads

  static constexpr bool has_coefficients = widest_read<P>(false) >= 0;
  static constexpr bool reads_corners = widest_read<P>(true, true) > 0;
  /// Whether calls must be guarded, because the functor may not run on cells outside the box or at the edge of the
  /// stored ones.
  static constexpr bool branches = P::sees_index || widest_read<P>(false) > 0;

  using Tallies = ChainTallies<P, Shape>;
  static constexpr int quads = Tallies::quads;

  template <int I>
  struct NoBorders {};
  template <int I>
  struct Borders {
    LaneOf<I> borders[2][depth][2][Shape::threads];  ///< [parity][sweep][first or last row][thread]
  };
  template <int I>
  struct BordersOf : std::conditional_t<planes && evolves<P, I> && (At<I>::radius > 0), Borders<I>, NoBorders<I>> {};

 public:
  static constexpr int axis = planes ? 0 : 1;
  static constexpr int lag = depth * radius;

  struct Shared {
    PerOperand<BordersOf, typename P::Sequence> operands;
  };

  /// The thread's first cell is at `y` (in 3D) and `x`, and `owned` has a bit for each cell that it counts. Sweep s of
  /// the chain is sweep `first_sweep` + s of the pass; where that is negative, the sweep passes its input through
  /// unchanged.
  __device__ __forceinline__ SweepChain(const typename P::Functor& functor, const SweepArgs& args, Shared* shared,
                                        WidenedSums<P, Shape>& widened, int first_sweep, int y, int x, unsigned owned)
      : functor_(functor),
        args_(args),
        shared_(shared),
        first_sweep_(first_sweep),
        y_(y),
        x_(x),
        tallies_(widened, owned) {
#pragma unroll
    for (int cell = 0; cell < rows * width; ++cell) {
      const bool computed = (!planes || computable(1, y + cell / width)) && computable(2, x + cell % width);
      computed_ |= (computed ? 1U : 0U) << cell;
      if (planes) masks_[cell] = keep_in_register(computed ? ~0 : 0);
    }
    tallies_.start(computed_);
  }

  /// A bit for each of the thread's cells that lies in the box, if its slice does.
  [[nodiscard]] __device__ __forceinline__ unsigned computed() const { return computed_; }

  /// Whether the whole warp can do with Tests::none.
  [[nodiscard]] __device__ __forceinline__ bool cells_need_no_tests() const {
    return __all_sync(all_warp_lanes, computed_ == Tallies::all_cells && tallies_.counts_whole_quads(computed_));
  }

  /// The input slices that do not need Tests::all are those from `steady_begin` to `steady_end`.
  [[nodiscard]] __device__ __forceinline__ int steady_begin() const {
    const int begin = static_cast<int>(args_.box.begin[axis]);
    return (has_coefficients ? max(begin, static_cast<int>(args_.stored.begin[axis]) + radius) : begin) + lag;
  }
  [[nodiscard]] __device__ __forceinline__ int steady_end() const {
    if (first_sweep_ < 0 || (!planes && !__all_sync(all_warp_lanes, tallies_.counts_whole_quads(computed_))))
      return steady_begin();
    const int end = static_cast<int>(args_.box.end[axis]) + radius;
    return has_coefficients ? min(end, static_cast<int>(args_.stored.end[axis])) : end;
  }

  /// Row j of an evolving operand: the input before `advance`, and the last sweep's result after it.
  template <int I>
  __device__ __forceinline__ LaneOf<I>& newest(int j = 0) {
    return registers_.template at<I>().newest[j];
  }

  /// Advances every sweep by one slice, now that input slice `t` has arrived. `counts` matters only with Tests::all.
  template <Tests tests>
  __device__ __forceinline__ void advance(int t, bool counts = true) {
    unsigned sweeps = ~0U;  // a bit for each sweep that computes; lane s works out bit s
    if constexpr (tests == Tests::all) {
      const int s = threadIdx.x % warp_lanes;
      sweeps = __ballot_sync(all_warp_lanes, first_sweep_ + s >= 0 && computable(axis, t - (s + 1) * radius));
    }
#pragma unroll
    for (int s = 0; s < depth; ++s) {
      const unsigned computed = tests == Tests::none ? ~0U : has(sweeps, s) ? computed_ : 0;
      // Using one mask for computing and counting keeps a row's tests in predicate registers.
      const bool by_quads = tests == Tests::none || (tests == Tests::cells && !planes);
      push(s, t & 1);
      sweep<tests>(s, t - (s + 1) * radius, computed, by_quads ? computed : counts ? computed & tallies_.owned() : 0);
    }
  }

  __device__ __forceinline__ Tallies& tallies() { return tallies_; }

  /// Forgets the reductions and stray reads of the warm-up.
  __device__ __forceinline__ void restart_tallies() {
    stray_ = 0;
    tallies_.clear();
  }

  /// Writes the warp's partials, or adds them to those that it wrote before.
  __device__ __forceinline__ void write_partials(int item, bool again = false) const {
    if (stray_ != 0) *args_.stray = stray_;
    tallies_.write_partials(args_, first_sweep_, item, again);
  }

 private:
  template <int I>
  struct Registers {
    LaneOf<I> newest[rows];
    typename At<I>::Element history[evolves<P, I> ? depth : 1][2 * radius + 1][rows + 2 * side][width + 2 * radius];
  };

  [[nodiscard]] __device__ __forceinline__ int wrapped(int along, int position) const {
    const int period = static_cast<int>(args_.period[along]);
    return position < 0 ? position + period : position >= period ? position - period : position;
  }
  [[nodiscard]] __device__ __forceinline__ bool computable(int along, int position) const {
    const int index = wrapped(along, position);
    return index >= static_cast<int>(args_.box.begin[along]) && index < static_cast<int>(args_.box.end[along]) &&
           (!branches || (position >= static_cast<int>(args_.stored.begin[along]) + radius &&
                          position < static_cast<int>(args_.stored.end[along]) - radius));
  }

  /// The thread's quad of a coefficient, in row j of a slice.
  template <int I, Tests tests>
  __device__ __forceinline__ auto* coefficient(int slice, int j, int quad) const {
    constexpr int aligned = -(width / quads);
    const int stored_slice =
        tests == Tests::all ? nearest_stored(args_, axis, slice) : slice - static_cast<int>(args_.stored.begin[axis]);
    const std::ptrdiff_t row = planes
                                   ? stored_slice * args_.stride_z + nearest_stored(args_, 1, y_ + j) * args_.stride_y
                                   : stored_slice * args_.stride_y;
    return static_cast<typename At<I>::Element*>(args_.operands[I]) + row +
           (nearest_stored(args_, 2, x_ + quad * quad_cells) & aligned);
  }

  /// Moves the newest slices into sweep s's history, and fetches the neighbours that other threads hold. A star needs
  /// those only of the middle slice, whose borders were shared a barrier ago; a window needs them of every slice.
  __device__ __forceinline__ void push(int s, int parity) {
    for_each_evolving<P>([&]<int I>(Int<I>) {
      auto& history = registers_.template at<I>().history[s];
#pragma unroll
      for (int k = 0; k < 2 * radius; ++k) {
#pragma unroll
        for (int j = 0; j < rows + 2 * side; ++j) {
#pragma unroll
          for (int i = 0; i < width + 2 * radius; ++i) history[k][j][i] = history[k + 1][j][i];
        }
      }
#pragma unroll
      for (int j = 0; j < rows; ++j) put(history[2 * radius][side + j], newest<I>(j));
      if constexpr (At<I>::star) {
        if constexpr (planes) fetch_rows(history[radius], borders<I>(parity ^ 1, s));
        fetch_columns<At<I>::radius, side>(history[radius]);
      }
      if constexpr (planes && At<I>::radius > 0) {
        borders<I>(parity, s)[0][threadIdx.x] = newest<I>(0);
        borders<I>(parity, s)[1][threadIdx.x] = newest<I>(rows - 1);
      }
    });
    if constexpr (planes && reads_corners) __syncthreads();
    for_each_evolving<P>([&]<int I>(Int<I>) {
      if constexpr (At<I>::window) {
        auto& slice = registers_.template at<I>().history[s][2 * radius];
        if constexpr (planes) fetch_rows(slice, borders<I>(parity, s));
        fetch_columns<At<I>::radius, 0>(slice);
      }
    });
  }

  template <int I>
  __device__ __forceinline__ auto& borders(int parity, int s) {
    return shared_->operands.template at<I>().borders[parity][s];
  }

  template <class Row, class Cells>
  __device__ __forceinline__ static void put(Row& row, const Cells lane) {
#pragma unroll
    for (int i = 0; i < width; ++i) row[radius + i] = lane.cells[i];
  }

  /// The first and last warps wrap around. The wrong values that they get affect only the tile's rim.
  template <class Slice, class Rows>
  __device__ __forceinline__ static void fetch_rows(Slice& slice, const Rows& borders) {
    put(slice[0], borders[1][(threadIdx.x + Shape::threads - warp_lanes) % Shape::threads]);
    put(slice[rows + 1], borders[0][(threadIdx.x + warp_lanes) % Shape::threads]);
  }

  template <int Reach, int SkippedRows, class Slice>
  __device__ __forceinline__ static void fetch_columns(Slice& slice) {
#pragma unroll
    for (int j = SkippedRows; j < rows + 2 * side - SkippedRows; ++j) {
#pragma unroll
      for (int d = 0; d < Reach; ++d) {
        slice[j][radius - 1 - d] = from_lane<-1>(slice[j][radius + width - 1 - d]);
        slice[j][radius + width + d] = from_lane<1>(slice[j][radius + d]);
      }
    }
  }

  template <Tests tests>
  __device__ __forceinline__ void sweep(int s, int slice, unsigned computed, unsigned counted) {
#pragma unroll
    for (int j = 0; j < rows; ++j) {
      for_each_coefficient<P>([&]<int I>(Int<I>) {
        if constexpr (At<I>::radius == 0) {
#pragma unroll
          for (int quad = 0; quad < quads; ++quad)
            set_quad(newest<I>(j), quad, load_constant_lane<width / quads>(coefficient<I, tests>(slice, j, quad)));
        }
      });
      constexpr bool by_column = Tallies::sums_by_row && tests == Tests::cells;
      tallies_.add_row(s, !by_column || tallies_.counts_row(j), [&] {
#pragma unroll
        for (int i = 0; i < width; ++i) {
          const int cell = j * width + i;
          compute<tests>(s, slice, j, i, has(computed, cell),
                         by_column ? tallies_.counts_column(i) : has(counted, cell));
        }
      });
    }
  }

  template <Tests tests>
  __device__ __forceinline__ void compute(int s, int slice, int j, int i, bool computed, bool counted) {
    Tally(&tallies)[P::tallies] = tallies_.at(s, i);
    Tally trial[P::tallies];
    for_each_reduction<P>([&](int r, ReduceOp) { trial[r] = tallies[r]; });
    const Index<3> index{planes ? wrapped(0, slice) : 0, wrapped(1, planes ? y_ + j : slice), wrapped(2, x_ + i)};
    unsigned stray = 0;
    Cell<P> cell{{}, index, args_.step + max(first_sweep_ + s, 0), &args_.parameters, trial, &stray};
    cell.narrow_squares = P::narrow_squares;
    for_each_operand<P>([&]<int I>(Int<I>) {
      auto& mine = registers_.template at<I>();
      if constexpr (evolves<P, I>) {
        constexpr int row = width + 2 * radius;
        auto& centre = mine.history[s][radius][side + j][radius + i];
        cell.operands[I] = {&centre, row, planes ? (rows + 2 * side) * row : 0};
        mine.newest[j].cells[i] = centre;
        cell.operands[P::template next_of<I>] = {&mine.newest[j].cells[i]};
      } else if constexpr (is_coefficient<P, I> && At<I>::radius > 0) {
        cell.operands[I] = {coefficient<I, tests>(slice, j, i / quad_cells) + i % quad_cells, args_.stride_y,
                            planes ? args_.stride_z : 0};
      } else if constexpr (is_coefficient<P, I>) {
        cell.operands[I] = {&mine.newest[j].cells[i]};
      } else if constexpr (!At<I>::field) {
        cell.operands[I] = {args_.operands[I]};
      }
    });
    if (!branches || computed) call(functor_, cell);
    // A rim's cells may hold invalid values, so stray reads there are not reported.
    if (stray != 0 && computed && counted && has(tallies_.owned(), j * width + i)) stray_ = stray;
    for_each_evolving<P>([&]<int I>(Int<I>) {
      auto& result = newest<I>(j).cells[i];
      const auto& centre = registers_.template at<I>().history[s][radius][side + j][radius + i];
      if constexpr (planes && tests == Tests::cells) {
        result = blend(masks_[j * width + i], result, centre);
      } else if (!computed) {
        result = centre;
      }
    });
    for_each_reduction<P>([&](int r, ReduceOp) { tallies[r] = select(counted, trial[r], tallies[r]); });
  }

  const typename P::Functor& functor_;
  const SweepArgs& args_;
  Shared* shared_;
  int first_sweep_;
  int y_;
  int x_;
  unsigned computed_ = 0;
  unsigned stray_ = 0;
  /// Repeats `computed_` as a word for each cell, because a patch has more cells than a thread has predicate registers.
  unsigned masks_[rows * width];
  PerOperand<Registers, typename P::Sequence> registers_{};
  Tallies tallies_;
};

}  // namespace yoke::detail
