#pragma once

// Several sweeps of a 3D stage in one pass over memory. A block takes a patch of each plane through one SweepChain.
// Patches overlap by a rim that is computed twice, and stored and counted once.
//
// The pass is memory-bound, so a rim must come from memory once and then be found in the L2 cache. That happens only
// while neighbouring blocks are at nearly the same plane. So all blocks run the same loop, even though most do not need
// its tests, and each waits for its neighbours from time to time.

#include <yoke/stencil/detail/device/sweep_chain.cuh>

namespace yoke::detail {

/// A patch is one warp wide. The loop over planes is unrolled three times, so that each sweep's history shifts
/// by renaming registers.
template <int Depth, int Width, int Rows, int Warps>
struct PlaneShape {
  static constexpr int depth = Depth;
  static constexpr int width = Width;
  static constexpr int rows = Rows;
  static constexpr int unroll = 3;
  static constexpr int threads = Warps * warp_lanes;
  static constexpr int rim_x = round_up(Depth, Width);  // whole lanes, so a thread owns all its columns or none
  static constexpr int owned_x = warp_lanes * Width - 2 * rim_x;
  static constexpr int owned_y = Warps * Rows - 2 * Depth;
  static_assert(owned_x > 0 && owned_y > 0);
};

template <class P, class Shape>
class Patch {
  using Chain = SweepChain<P, Shape>;
  static constexpr int width = Shape::width;
  static constexpr int rows = Shape::rows;
  static constexpr int unroll = Shape::unroll;
  static constexpr int ahead = unroll - 1;
  static constexpr unsigned whole_lane = (1U << width) - 1;
  static constexpr int run_planes = P::reductions > 0 ? round_up(ChainTallies<P, Shape>::narrow_run, unroll) : 48;
  static constexpr int paced_planes = round_up(48, run_planes);  ///< between two waits for the neighbours
  static_assert(P::radius == 1);

  /// Points to the thread's first cell: in the next plane to request, or for a written field in the last plane
  /// finished.
  template <int I>
  struct Cursor {
    typename P::template Element<I>* first;
  };
  template <int I>
  struct NotArriving {};
  template <int I>
  struct Arriving {
    /// Each thread's own, so they need no barrier.
    Lane<typename P::template Element<I>, width> lanes[unroll][rows][Shape::threads];
  };
  template <int I>
  struct ArrivingOf : std::conditional_t<evolves<P, I>, Arriving<I>, NotArriving<I>> {};

 public:
  struct Shared {
    PerOperand<ArrivingOf, typename P::Sequence> arriving;
    typename Chain::Shared chain;
    WidenedSums<P, Shape> widened[Shape::threads];
  };

  /// The block owns the planes from `begin` to `end` of the patch that starts at `top` and `left`.
  __device__ __forceinline__ Patch(const typename P::Functor& functor, const SweepArgs& args, const PlaneTiling& tiling,
                                   Shared& shared, int top, int left, int begin, int end)
      : args_(args),
        tiling_(tiling),
        shared_(shared),
        begin_(begin),
        end_(end),
        y_(top - Shape::depth + threadIdx.x / warp_lanes * rows),
        x_(left - Shape::rim_x + threadIdx.x % warp_lanes * width),
        owned_(owned_cells(top, left)),
        chain_(functor, args, &shared.chain, shared.widened[threadIdx.x], args.sweeps - Shape::depth, y_, x_, owned_) {
#pragma unroll
    for (int j = 0; j < rows; ++j) {
      // Cells past the end of the box keep their value, so storing them does no harm.
      const unsigned row = owned_ >> j * width & whole_lane;
      const unsigned harmless = args.period[2] == 0 ? ~(chain_.computed() >> j * width) & whole_lane : 0;
      if (row != 0) ((row | harmless) == whole_lane ? whole_rows_ : ragged_rows_) |= 1U << j;
      row_offsets_[j] = offset_of_row(j);
    }
    prefetched_row_ = keep_in_register(offset_of_row(threadIdx.x % rows));
  }

  __device__ __forceinline__ void run() {
    const bool starts_grid = begin_ == args_.first[0];  // so no other block counts its first planes
    const int storing = begin_ + Chain::lag;
    const int first = storing - round_up((starts_grid ? 1 : 2) * Chain::lag, unroll);
    const int last = end_ + Chain::lag;
    const int steady_begin = max(chain_.steady_begin(), static_cast<int>(args_.stored.begin[0]));
    const int requests_end = static_cast<int>(args_.stored.end[0]) - ahead - 1;
    const bool ragged = __syncthreads_or(ragged_rows_ != 0) != 0;
    const int steady_end = uniform(ragged ? first : min(min(chain_.steady_end(), requests_end), last) - unroll + 1);

    for_each_operand<P>([&]<int I>(Int<I>) {
      const int plane = first - (P::template At<I>::written ? Chain::lag + unroll : 0);
      cursors_.template at<I>().first = static_cast<typename P::template Element<I>*>(args_.operands[I]) +
                                        (plane - args_.stored.begin[0]) * args_.stride_z +
                                        nearest_stored(args_, 1, y_) * args_.stride_y +
                                        (nearest_stored(args_, 2, x_) & -width);
    });
#pragma unroll 1
    for (int slot = 0; slot < ahead; ++slot) request<Tests::all>(first + slot, slot);
    for (int t = first; t < last;) {
      const int stop = t < storing ? storing : min(t + run_planes, last);
      if ((t - storing) % paced_planes == 0) keep_pace(last - t);
#pragma unroll 1
      for (; t < stop && (t < steady_begin || t >= steady_end); t += unroll) {
#pragma unroll 1
        for (int phase = 0; phase < unroll; ++phase)
          advance<Tests::all>(t + phase, phase, t >= storing && t + phase < last, t + phase < last);
      }
      const bool stores = t >= storing;
#pragma unroll 1
      for (const int limit = min(stop, steady_end); t < limit; t += unroll) {
#pragma unroll
        for (int phase = 0; phase < unroll; ++phase) advance<Tests::cells>(t + phase, phase, stores);
      }
      if (t == storing && !starts_grid) {
        chain_.restart_tallies();
      } else {
        chain_.tallies().widen();
      }
    }
    keep_pace(0);
    wait_for_copies<0>();
    chain_.write_partials((blockIdx.x * Shape::threads + threadIdx.x) / warp_lanes);
  }

 private:
  template <Tests tests>
  __device__ __forceinline__ void advance(int t, int phase, bool stores, bool counts = true) {
    wait_for_copies<ahead - 1>();
    for_each_evolving<P>([&]<int I>(Int<I>) {
#pragma unroll
      for (int j = 0; j < rows; ++j) chain_.template newest<I>(j) = arriving<I>(phase, j);
    });
    request<tests>(t + ahead, phase == 0 ? ahead : phase - 1);
    __syncthreads();
    chain_.template advance<tests>(t, counts);

    for_each_evolving<P>([&]<int I>(Int<I>) {
      constexpr int next = P::template next_of<I>;
#pragma unroll
      for (int j = 0; j < rows; ++j) {
        if (stores && has(whole_rows_, j)) store_lane(address<next>(j), chain_.template newest<I>(j));
      }
      if (tests == Tests::all && stores && ragged_rows_ != 0) {
#pragma unroll
        for (int j = 0; j < rows; ++j)
          store_cells(address<next>(j), chain_.template newest<I>(j), has(ragged_rows_, j) ? owned_ >> j * width : 0);
      }
    });
  }

  /// Starts loading a plane. Evolving fields are copied to shared memory, and their next plane is prefetched to the L2
  /// cache, as is this plane of the coefficients.
  template <Tests tests>
  __device__ __forceinline__ void request(int t, int slot) {
    if (tests != Tests::all ||
        (t >= static_cast<int>(args_.stored.begin[0]) && t < static_cast<int>(args_.stored.end[0]))) {
#pragma unroll
      for (int j = 0; j < rows; ++j)
        for_each_evolving<P>([&]<int I>(Int<I>) { copy_async(arriving<I>(slot, j), address<I>(j)); });
    }
    if constexpr (tests != Tests::all) {
      for_each_evolving<P>(
          [&]<int I>(Int<I>) { prefetch_to_l2(cursors_.template at<I>().first + args_.stride_z + prefetched_row_); });
      for_each_coefficient<P>(
          [&]<int I>(Int<I>) { prefetch_to_l2(cursors_.template at<I>().first + prefetched_row_); });
    }
    commit_copies();
    for_each_operand<P>([&]<int I>(Int<I>) { cursors_.template at<I>().first += args_.stride_z; });
  }

  /// Publishes how many planes this block has left, and waits for each neighbour that is exactly one call behind. This
  /// only improves cache reuse; no result depends on it.
  ///
  /// The spin cannot deadlock, even when not all blocks are resident. A block's count is 0 before it starts and after
  /// it finishes, and the loop spins only on a positive count, so it waits only for blocks that are running. It also
  /// waits only for a count greater than its own, so the waits form no cycle: the running block with the most planes
  /// left never waits, and its progress releases the others in turn.
  __device__ __forceinline__ void keep_pace(int left) const {
    if (threadIdx.x >= warp_lanes) return;
    volatile int* const planes_left = tiling_.planes_left;
    if (threadIdx.x == 0) planes_left[blockIdx.x] = left;
    const unsigned other = blockIdx.x + (threadIdx.x % 2 == 0 ? 1 : -1) * (threadIdx.x < 2 ? 1 : tiling_.strips);
    if (left > 0 && threadIdx.x < 4 && other < gridDim.x) {
      while (planes_left[other] == left + paced_planes) {
      }
    }
    __syncwarp();
  }

  [[nodiscard]] __device__ __forceinline__ unsigned owned_cells(int top, int left) const {
    const unsigned columns = cells_within<width>(x_, max(left, static_cast<int>(args_.work.begin[2])),
                                                 min(left + Shape::owned_x, static_cast<int>(args_.work.end[2])));
    const unsigned owned_rows =
        cells_within<rows>(y_, top, min(top + Shape::owned_y, static_cast<int>(args_.work.end[1])));
    unsigned cells = 0;
#pragma unroll
    for (int j = 0; j < rows; ++j) cells |= (has(owned_rows, j) ? columns : 0) << j * width;
    return cells;
  }

  [[nodiscard]] __device__ __forceinline__ int offset_of_row(int j) const {
    return (nearest_stored(args_, 1, y_ + j) - nearest_stored(args_, 1, y_)) * static_cast<int>(args_.stride_y);
  }
  template <int I>
  __device__ __forceinline__ auto& arriving(int slot, int j) {
    return shared_.arriving.template at<I>().lanes[slot][j][threadIdx.x];
  }
  template <int I>
  __device__ __forceinline__ auto* address(int j) {
    return cursors_.template at<I>().first + row_offsets_[j];
  }

  const SweepArgs& args_;
  const PlaneTiling& tiling_;
  Shared& shared_;
  int begin_;
  int end_;
  int y_;
  int x_;
  unsigned owned_;            ///< a bit for each of the thread's cells in a plane
  unsigned whole_rows_ = 0;   ///< a bit for each row that it stores as a lane
  unsigned ragged_rows_ = 0;  ///< a bit for each row that it stores cell by cell
  int row_offsets_[rows];
  /// The offset of the row that this thread prefetches. Neighbouring threads take different rows, so that one
  /// instruction covers the cache lines of all of them.
  int prefetched_row_;
  PerOperand<Cursor, typename P::Sequence> cursors_;
  Chain chain_;
};

template <class P, class Shape>
__global__ void __launch_bounds__(Shape::threads, 1)
    fused_planes(const YOKE_GRID_CONSTANT typename P::Functor functor, const YOKE_GRID_CONSTANT SweepArgs args,
                 const YOKE_GRID_CONSTANT PlaneTiling tiling) {
  if (args.is_skipped()) return;
  // Zero the shared memory, because the first planes read rows that nothing has written yet. Their results are
  // discarded, but the functor is still called on them.
  using Shared = typename Patch<P, Shape>::Shared;
  using Word = Lane<std::byte, alignof(Shared)>;
  for (unsigned word = threadIdx.x; word < sizeof(Shared) / sizeof(Word); word += Shape::threads)
    reinterpret_cast<Word*>(block_memory())[word] = {};
  __syncthreads();

  const int strip = blockIdx.x % tiling.strips;
  const int band = blockIdx.x / tiling.strips % tiling.bands;
  const int chunk = blockIdx.x / tiling.strips / tiling.bands;

  const int planes = static_cast<int>(args.work.extent(0));
  const int iterations = ceil_div(planes, Shape::unroll);
  const auto chunk_begin = [&](int number) {  // only the last chunk may end within an iteration
    const int offset =
        (number * (iterations / tiling.chunks) + min(number, iterations % tiling.chunks)) * Shape::unroll;
    return static_cast<int>(args.work.begin[0]) + min(offset, planes);
  };
  Patch<P, Shape>(functor, args, tiling, *reinterpret_cast<Shared*>(block_memory()),
                  static_cast<int>(args.work.begin[1]) + band * Shape::owned_y,
                  tiling.origin_x + strip * Shape::owned_x, chunk_begin(chunk), chunk_begin(chunk + 1))
      .run();
}

}  // namespace yoke::detail
