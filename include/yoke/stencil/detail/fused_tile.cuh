#pragma once

// Several sweeps in one pass over memory, on a GPU.
//
// A tile streams along the slowest axis, a slice at a time: in 2D a warp's strip of one row, in 3D a block's patch of
// one plane. Each sweep keeps its last 2R + 1 input slices in registers and trails the sweep before it by R slices.
// Neighbours in x come by shuffle, and in 3D a warp's first and last rows go through shared memory. Tiles overlap by a
// rim that is computed twice, and stored and counted once.
//
// A tile counts each sweep's slices with the same lag that it computes them: all sweeps start counting when the last
// one starts storing, and the tile before it, on this device or another, has counted up to there. So one loop with no
// test in it serves from a tile's first slice to its last, except where it meets the end of the stage's box.

#include <cuda_pipeline.h>

#include <yoke/stencil/detail/fused_geometry.cuh>

namespace yoke::detail {

/// What a slice must test: nothing where all its cells are in the box and each lane is owned wholly or not at all; each
/// cell at the sides of the box and in 3D; and each sweep as well at the ends of the box.
enum class Tests { none, cells, all };

template <class P, class Shape>
class FusedTile {
  using G = FusedGeometry<P, Shape>;
  static constexpr int depth = Shape::depth;
  static constexpr int width = Shape::width;
  static constexpr int rows = Shape::rows;
  static constexpr int radius = G::radius;
  static constexpr int period = Shape::period;
  static constexpr int ahead = period - 1;
  static constexpr unsigned whole_lane = (1U << width) - 1;
  template <int I>
  using At = typename P::template At<I>;

 public:
  /// The tile owns the slices from `begin` to `end`, and its rim starts at `left` and `top`.
  __device__ __forceinline__ FusedTile(const typename P::Functor& functor, const SweepArgs& args,
                                       typename G::Shared& shared, int left, int top, int begin, int end)
      : functor_(functor), args_(args), shared_(shared), begin_(begin), end_(end) {
    const int lane = threadIdx.x % warp_threads;
    const int first_row = G::planes ? threadIdx.x / warp_threads * rows : 0;
    x_ = left + lane * width;
    y_ = top + first_row;
    const bool owned_lane = lane * width >= G::rim_x && lane * width < G::rim_x + G::owned_x;
#pragma unroll
    for (int j = 0; j < rows; ++j) {
      const bool owned_row = !G::planes || (first_row + j >= G::rim_y && first_row + j < G::rim_y + G::owned_y &&
                                            y_ + j < static_cast<int>(args.work.end[1]));
      const bool computed_row = !G::planes || computable(1, y_ + j);
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const bool in_work = x_ + i >= args.work.begin[2] && x_ + i < args.work.end[2];
        owned_ |= (owned_lane && owned_row && in_work ? 1U : 0U) << (j * width + i);
        computed_ |= (computed_row && computable(2, x_ + i) ? 1U : 0U) << (j * width + i);
      }
      whole_rows_ |= ((owned_ >> j * width & whole_lane) == whole_lane ? 1U : 0U) << j;
      row_offsets_[j] =
          G::planes ? (stored_offset(1, y_ + j) - stored_offset(1, y_)) * static_cast<int>(args.stride_y) : 0;
    }
    // A thread outside the stored cells reads the nearest that are there. Nothing that is kept depends on it.
    first_row_ = (stored_offset(2, x_) & -width) + (G::planes ? stored_offset(1, y_) * args.stride_y : 0);
    clear_tallies();
  }

  /// `Steady` is the tests that slices need away from the ends of the box.
  template <Tests Steady>
  __device__ __forceinline__ void run() {
    constexpr int axis = G::axis;
    constexpr int lag = depth * radius;
    constexpr int run_slices = round_up(ceil_div(narrow_run_cells, width * rows), period);
    const int storing = begin_ + lag;
    const int first = storing - round_up(starts_grid() ? lag : 2 * lag, period);
    const int last = end_ + lag;

    // Between these, every sweep is asked for, its slice is in the box, and either all sweeps count or none does.
    const bool tests_warm_up = starts_grid() || args_.sweeps < depth;
    int steady_begin = max(tests_warm_up ? storing : first, static_cast<int>(args_.box.begin[axis]) + lag);
    int steady_end = args_.sweeps < depth ? first : min(last, static_cast<int>(args_.box.end[axis]) + radius);
    if constexpr (G::has_coefficients) {  // which are read where they lie
      steady_begin = max(steady_begin, static_cast<int>(args_.stored.begin[axis]) + radius + lag);
      steady_end = min(steady_end, static_cast<int>(args_.stored.end[axis]));
    }

    for_each_operand<P>([&]<int I>(Int<I>) {
      if constexpr (At<I>::field) {
        const std::ptrdiff_t slice = first - args_.stored.begin[axis] - (At<I>::written ? lag + period : 0);
        registers_.template at<I>().cursor =
            static_cast<typename At<I>::Element*>(args_.operands[I]) + slice * slice_stride() + first_row_;
      }
    });
#pragma unroll 1
    for (int slot = 0; slot < ahead; ++slot) request(first + slot, slot);

    for (int t = first; t < last;) {
      const int stop = t < storing ? storing : min(t + run_slices, last);
#pragma unroll 1
      for (; t < stop && (t < steady_begin || t + period > steady_end); t += period) {
#pragma unroll 1
        for (int phase = 0; phase < period; ++phase) {
          advance<Tests::all>(t + phase, phase, t >= storing && t + phase < last);
        }
      }
      const bool stores = t >= storing && owned_ != 0;
#pragma unroll 1
      for (const int limit = min(stop, steady_end - period + 1); t < limit; t += period) {
#pragma unroll
        for (int phase = 0; phase < period; ++phase) advance<Steady>(t + phase, phase, stores);
      }
      if (t > storing || tests_warm_up) {
        widen();
      } else {
        clear_tallies();
      }
    }
    __pipeline_wait_prior(0);
  }

  __device__ __forceinline__ void write_partials(int item) const {
#pragma unroll
    for (int s = 0; s < depth; ++s) {
      for_each_reduction<P>([&](int r, ReduceOp op) {
        Partial mine = tallies_[s][r].partial(op);
        if (adds(op)) mine.value += shared_.widened[s][r][threadIdx.x];
        mine = warp_total(op, owned_ != 0 ? mine : Partial{identity(op), 0});
        if (threadIdx.x % warp_threads == 0 && s < args_.sweeps) {
          args_.partials[(s * P::reductions + r) * args_.items + item] = mine;
        }
      });
    }
  }

 private:
  /// Whether no slice comes before this tile's, so that no other tile counts its first ones.
  __device__ __forceinline__ bool starts_grid() const { return begin_ == args_.stored.begin[G::axis]; }

  __device__ __forceinline__ int wrapped(int axis, int position) const {
    const int period = static_cast<int>(args_.period[axis]);
    return position < 0 ? position + period : position >= period ? position - period : position;
  }
  __device__ __forceinline__ bool computable(int axis, int position) const {
    const int index = wrapped(axis, position);
    return index >= static_cast<int>(args_.box.begin[axis]) && index < static_cast<int>(args_.box.end[axis]) &&
           (!G::branches || (position >= static_cast<int>(args_.stored.begin[axis]) + radius &&
                             position < static_cast<int>(args_.stored.end[axis]) - radius));
  }
  __device__ __forceinline__ int stored_offset(int axis, int position) const {
    const int origin = static_cast<int>(args_.stored.begin[axis]);
    return min(max(position, origin), static_cast<int>(args_.stored.end[axis]) - 1) - origin;
  }
  __device__ __forceinline__ std::ptrdiff_t slice_stride() const { return G::planes ? args_.stride_z : args_.stride_y; }
  __device__ __forceinline__ bool is_stored(int slice) const {
    const int origin = static_cast<int>(args_.stored.begin[G::axis]);
    return static_cast<unsigned>(slice - origin) < static_cast<unsigned>(args_.stored.end[G::axis] - origin);
  }
  /// Row j of the thread's cells, `behind` slices before the operand's cursor.
  template <int I>
  __device__ __forceinline__ auto* address(int j, int behind = 0) {
    return registers_.template at<I>().cursor - behind * slice_stride() + row_offsets_[j];
  }
  template <class F>
  __device__ __forceinline__ void for_each_evolving(F body) {
    for_each_operand<P>([&]<int I>(Int<I> operand) {
      if constexpr (G::template evolves<I>)
        body(operand, registers_.template at<I>(), shared_.operands.template at<I>());
    });
  }

  /// Starts a slice on its way: into shared memory if it evolves, into the L2 cache if it is a coefficient.
  __device__ __forceinline__ void request(int slice, int slot) {
#pragma unroll
    for (int j = 0; j < rows; ++j) {
      if (!is_stored(slice)) break;
      for_each_evolving([&]<int I>(Int<I>, auto&, auto& shared) {
        using Slices = typename G::template SharedSlices<I>;
#pragma unroll
        for (int w = 0; w < Slices::words; ++w) {
          __pipeline_memcpy_async(&shared.arriving[slot][j][w][threadIdx.x],
                                  reinterpret_cast<const typename Slices::Word*>(address<I>(j)) + w, Slices::word);
        }
      });
      for_each_operand<P>([&]<int I>(Int<I>) {
        if constexpr (G::template coefficient<I>) prefetch_to_l2(address<I>(j));
      });
    }
    __pipeline_commit();
    for_each_operand<P>([&]<int I>(Int<I>) {
      if constexpr (At<I>::field) registers_.template at<I>().cursor += slice_stride();
    });
  }

  __device__ __forceinline__ void receive(int slot) {
    __pipeline_wait_prior(ahead - 1);
    for_each_evolving([&]<int I>(Int<I>, auto& mine, auto& shared) {
      using Slices = typename G::template SharedSlices<I>;
      using Part = Lane<unsigned, Slices::word / sizeof(unsigned)>;
#pragma unroll
      for (int j = 0; j < rows; ++j) {
        Part parts[Slices::words];
#pragma unroll
        for (int w = 0; w < Slices::words; ++w)
          parts[w] = reinterpret_cast<const Part&>(shared.arriving[slot][j][w][threadIdx.x]);
        std::memcpy(&mine.newest[j], parts, sizeof parts);
      }
    });
  }

  /// Slice `t` arrives, and every sweep moves on by one. Sweeps beyond those asked for pass their input on.
  template <Tests tests>
  __device__ __forceinline__ void advance(int t, int phase, bool stores) {
    receive(phase);
    request(t + ahead, phase == 0 ? ahead : phase - 1);
    if constexpr (G::planes) __syncthreads();

    unsigned computed = ~0U;  // a bit for each sweep, which lane s works out for sweep s
    unsigned counted = ~0U;
    if constexpr (tests == Tests::all) {
      const int s = threadIdx.x % warp_threads;
      const int slice = t - (s + 1) * radius;
      const int skew = (args_.sweeps - 1 - s) * radius;
      const bool mine = (starts_grid() || slice >= begin_ + skew) && slice < end_ + skew;
      computed = __ballot_sync(whole_warp, s < args_.sweeps && computable(G::axis, slice));
      counted = computed & __ballot_sync(whole_warp, mine);
    }
#pragma unroll
    for (int s = 0; s < depth; ++s) {
      push(s, t & 1);
      sweep<tests>(s, t - (s + 1) * radius, has(computed, s), has(counted, s));
    }

    for_each_evolving([&]<int I>(Int<I>, auto& mine, auto&) {
      constexpr int next = P::template partner<I>;
#pragma unroll
      for (int j = 0; j < rows; ++j) {
        if (stores && (tests == Tests::none || has(whole_rows_, j))) store_lane(address<next>(j), mine.newest[j]);
      }
      if (tests != Tests::none && stores && whole_rows_ == 0 && owned_ != 0) {
#pragma unroll
        for (int j = 0; j < rows; ++j) store_cells(address<next>(j), mine.newest[j], owned_ >> j * width);
      }
    });
  }

  /// Moves the newest slices into sweep s's history, and fetches the neighbours that other threads hold. A star needs
  /// those only of the middle slice, whose borders were shared a barrier ago; a window needs them of every slice.
  __device__ __forceinline__ void push(int s, int parity) {
    for_each_evolving([&]<int I>(Int<I>, auto& mine, auto& shared) {
      auto& history = mine.history[s];
#pragma unroll
      for (int k = 0; k + 1 < G::window; ++k) {
#pragma unroll
        for (int j = 0; j < rows + 2 * G::side; ++j) {
#pragma unroll
          for (int i = 0; i < width + 2 * radius; ++i) history[k][j][i] = history[k + 1][j][i];
        }
      }
#pragma unroll
      for (int j = 0; j < rows; ++j) put(history[G::window - 1][G::side + j], mine.newest[j]);
      if constexpr (At<I>::role == Role::star) {
        if constexpr (G::planes) fetch_rows(history[radius], shared.borders[parity ^ 1][s]);
        fetch_columns<At<I>::radius, G::side>(history[radius]);
      }
      if constexpr (G::planes && At<I>::radius > 0) {
        shared.borders[parity][s][0][threadIdx.x] = mine.newest[0];
        shared.borders[parity][s][1][threadIdx.x] = mine.newest[rows - 1];
      }
    });
    if constexpr (G::planes && G::reads_corners) __syncthreads();
    for_each_evolving([&]<int I>(Int<I>, auto& mine, auto& shared) {
      if constexpr (At<I>::role == Role::window) {
        if constexpr (G::planes) fetch_rows(mine.history[s][G::window - 1], shared.borders[parity][s]);
        fetch_columns<At<I>::radius, 0>(mine.history[s][G::window - 1]);
      }
    });
  }

  template <class Row, class Cells>
  __device__ __forceinline__ static void put(Row& row, const Cells lane) {
#pragma unroll
    for (int i = 0; i < width; ++i) row[radius + i] = lane.cells[i];
  }

  /// The first and last warps wrap around, which only their rim sees.
  template <class Slice, class Borders>
  __device__ __forceinline__ static void fetch_rows(Slice& slice, const Borders& borders) {
    put(slice[0], borders[1][(threadIdx.x + Shape::threads - warp_threads) % Shape::threads]);
    put(slice[rows + 1], borders[0][(threadIdx.x + warp_threads) % Shape::threads]);
  }

  template <int Reach, int SkippedRows, class Slice>
  __device__ __forceinline__ static void fetch_columns(Slice& slice) {
#pragma unroll
    for (int j = SkippedRows; j < rows + 2 * G::side - SkippedRows; ++j) {
#pragma unroll
      for (int d = 0; d < Reach; ++d) {
        slice[j][radius - 1 - d] = from_lane<-1>(slice[j][radius + width - 1 - d]);
        slice[j][radius + width + d] = from_lane<1>(slice[j][radius + d]);
      }
    }
  }

  template <Tests tests>
  __device__ __forceinline__ void sweep(int s, int slice, bool slice_computed, bool slice_counted) {
#pragma unroll
    for (int j = 0; j < rows; ++j) {
      for_each_operand<P>([&]<int I>(Int<I>) {
        if constexpr (G::template coefficient<I> && At<I>::radius == 0) {
          if (tests == Tests::all && !is_stored(slice)) return;
          registers_.template at<I>().newest[j] = load_lane<width>(address<I>(j, period + (s + 1) * radius));
        }
      });
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const Index<3> index{G::planes ? wrapped(0, slice) : 0, wrapped(1, G::planes ? y_ + j : slice),
                             wrapped(2, x_ + i)};
        const int bit = j * width + i;
        compute(s, j, i, index, tests == Tests::none || (slice_computed & has(computed_, bit)),
                tests == Tests::none || (slice_counted & has(computed_ & owned_, bit)));
      }
    }
  }

  __device__ __forceinline__ void compute(int s, int j, int i, const Index<3>& index, bool computed, bool counted) {
    Tally trial[P::tallies];
    for_each_reduction<P>([&](int r, ReduceOp) { trial[r] = tallies_[s][r]; });
    Cell<P> cell{{}, index, args_.step + s, &args_.parameters, trial};
    for_each_operand<P>([&]<int I>(Int<I>) {
      auto& mine = registers_.template at<I>();
      if constexpr (G::template evolves<I>) {
        constexpr int row = width + 2 * radius;
        auto& centre = mine.history[s][radius][G::side + j][radius + i];
        cell.operands[I] = {&centre, row, G::planes ? (rows + 2 * G::side) * row : 0};
        mine.newest[j].cells[i] = centre;
        cell.operands[P::template partner<I>] = {&mine.newest[j].cells[i]};
      } else if constexpr (G::template coefficient<I> && At<I>::radius > 0) {
        cell.operands[I] = {address<I>(j, period + (s + 1) * radius) + i, args_.stride_y,
                            G::planes ? args_.stride_z : 0};
      } else if constexpr (G::template coefficient<I>) {
        cell.operands[I] = {&mine.newest[j].cells[i]};
      } else if constexpr (!At<I>::field) {
        cell.operands[I] = {args_.operands[I]};
      }
    });
    if (!G::branches || computed) call(functor_, cell);
    for_each_evolving([&]<int I>(Int<I>, auto& mine, auto&) {
      if (!computed) mine.newest[j].cells[i] = mine.history[s][radius][G::side + j][radius + i];
    });
    for_each_reduction<P>([&](int r, ReduceOp) { tallies_[s][r] = select(counted, trial[r], tallies_[s][r]); });
  }

  __device__ __forceinline__ void clear_tallies() {
#pragma unroll
    for (int s = 0; s < depth; ++s) {
      for_each_reduction<P>([&](int r, ReduceOp op) {
        tallies_[s][r] = Tally::start(op);
        shared_.widened[s][r][threadIdx.x] = 0;
      });
    }
  }

  __device__ __forceinline__ void widen() {
#pragma unroll
    for (int s = 0; s < depth; ++s) {
      for_each_reduction<P>([&](int r, ReduceOp op) {
        float& narrow = tallies_[s][r].narrow;
        if (!adds(op)) return;
        shared_.widened[s][r][threadIdx.x] += narrow;
        narrow = 0;
      });
    }
  }

  const typename P::Functor& functor_;
  const SweepArgs& args_;
  typename G::Shared& shared_;
  int begin_;
  int end_;
  int x_;
  int y_;
  unsigned owned_ = 0;  ///< a bit for each of the thread's cells in a slice
  unsigned computed_ = 0;
  unsigned whole_rows_ = 0;  ///< a bit for each row that is owned, unless the work ends within the lane
  std::ptrdiff_t first_row_;
  int row_offsets_[rows];
  PerOperand<G::template OperandRegisters, typename P::Sequence> registers_{};
  Tally tallies_[depth][P::tallies];
};

}  // namespace yoke::detail
