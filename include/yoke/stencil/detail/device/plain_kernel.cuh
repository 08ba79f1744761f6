#pragma once

// One sweep of any stage on a GPU.
//
// A thread computes `Width` cells along x by `Length` along the slowest axis, and only then stores them. With no store
// in between, the compiler can load each neighbour once for all of them, with vector loads. Wide 3D stencils march
// along z instead, keeping each cell's z neighbours in registers, because those are too far apart to stay in the L1
// cache.

#include <yoke/core/detail/kernel_parameter.cuh>
#include <yoke/stencil/detail/device/lane.cuh>

namespace yoke::detail {

template <int N, int Width, int Length, int Lanes = N == 1 ? 256 : 32, int Rows = 256 / Lanes, bool Marches = false>
struct PlainShape {
  static constexpr int width = Width;
  static constexpr int length = Length;
  static constexpr bool marches = Marches;
  static constexpr int blocks_per_processor = Marches ? 1 : 2;
  static constexpr int lanes = Lanes;
  static constexpr int rows = Rows;
  static constexpr int threads = Lanes * Rows;
  static constexpr int tile_x = Lanes * Width;
  static constexpr int tile_y = N == 2 ? Rows * Length : Rows;
  static constexpr int tile_z = N == 3 ? Length : 1;
};

/// Whether a thread tests each cell before it calls the functor. If not, it also calls the functor beyond the ends of
/// the box and discards those results, so that no branch separates the cells' loads.
template <class P>
inline constexpr bool guards_each_cell = P::operands.count(Role::index) > 0 || P::operands.crosses_grids();

template <class P, class Shape, bool Exact>
class PlainSweep {
 public:
  __device__ __forceinline__ PlainSweep(const typename P::Functor& functor, const SweepArgs& args)
      : functor_(functor), args_(args) {
    for_each_reduction<P>([&](int r, ReduceOp op) { tallies_[r] = Tally::start(op); });
    if constexpr (Exact) {
      __shared__ LongAccumulator block_sums[P::reductions];
      for_each_reduction<P>([&](int r, ReduceOp) {
        if (thread() < LongAccumulator::limb_count) block_sums[r].limbs[thread()] = 0;
        exact_[r].total = block_sums + r;
      });
      __syncthreads();
    }
  }

  __device__ __forceinline__ void sweep_tile(const Index<3>& corner) {
    const Index<3> first =
        corner + Index<3>{0, threadIdx.y * (P::dimensions == 2 ? Shape::length : 1), threadIdx.x * width};
    unsigned in_work = 0;
    unsigned in_box = 0;
#pragma unroll
    for (int i = 0; i < width; ++i) {
      in_work |= (within(args_.work, 2, first[2] + i) ? 1U : 0U) << i;
      in_box |= (within(args_.box, 2, first[2] + i) ? 1U : 0U) << i;
    }
    if (in_work == 0) return;
    in_box &= in_work;

    // The thread's rows from `begin` to `end` are computed. The rest of those in the work keep their values.
    const Box<3> computed = args_.work & args_.box;
    const auto rows_before = [&](std::int64_t position) {
      return static_cast<int>(std::clamp<std::int64_t>(position - first[slowest], 0, Shape::length));
    };
    const bool any = in_box != 0 && (P::dimensions < 3 || within(computed, 1, first[1]));
    const int begin = rows_before(computed.begin[slowest]);
    const int end = any ? rows_before(computed.end[slowest]) : begin;
    const std::ptrdiff_t offset = offset_of(first);
    if (!Shape::marches && end - begin == Shape::length)
      return sweep_rows<block_length>(first, offset, in_work, in_box);

    if (Shape::marches && begin < end) fill_columns(offset + begin * stride());
#pragma unroll 1
    for (int k = begin; k < end; ++k) {
      if (Shape::marches) move_columns(offset + k * stride(), k + prefetched_planes < end);
      sweep_rows<1>(along(first, k), offset + k * stride(), in_work, in_box);
    }
    if (P::dimensions == 3 && !within(args_.work, 1, first[1])) return;
#pragma unroll 1
    for (int k = 0; k < rows_before(args_.work.end[slowest]); ++k) {
      if (k < begin || k >= end) keep(offset + k * stride(), in_work);
    }
  }

  __device__ __forceinline__ void finish() {
    if (stray_ != 0) *args_.stray = stray_;
    for_each_operand<P>([&]<int I>(Int<I>) {
      constexpr int r = P::template slot<I>;
      constexpr ReduceOp op = At<I>::op;
      if constexpr (Exact && At<I>::sum) {
        finish_exactly(exact_[r], *static_cast<LongAccumulator*>(args_.operands[I]));
      } else if constexpr (At<I>::role == Role::reduction) {
        const Partial total = block_total<Shape::threads>(op, tallies_[r].partial(op));
        if (thread() == 0 && Exact) static_cast<LongAccumulator*>(args_.operands[I])->add(op, total.value);
        if (thread() == 0 && !Exact) args_.partials[r * args_.items + blockIdx.x] = total;
      }
    });
  }

 private:
  static constexpr int width = Shape::width;
  static constexpr int slowest = P::dimensions == 3 ? 0 : 1;
  static constexpr int block_length = Shape::marches ? 1 : Shape::length;
  static constexpr int prefetched_planes = 3;
  template <int I>
  using At = typename P::template At<I>;

  template <int I>
  struct Lanes {
    Lane<typename At<I>::Element, width> rows[block_length];
  };
  template <int I>
  struct Column {
    Lane<typename At<I>::Element, width> planes[2 * At<I>::radius + 1];
  };

  __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.y * Shape::lanes + threadIdx.x); }

  /// Removes the leading 44 bits or so from the parts of all the warp's threads, and returns their exact sum. Adding
  /// and subtracting a large power of two rounds every part to a multiple of the same unit, and such multiples add
  /// without error (the extraction of Rump, Ogita and Oishi).
  __device__ __forceinline__ static double extract_from_warp(ExactSum& sum) {
    constexpr unsigned exponent_bits = 0x7ff00000;
    constexpr unsigned headroom = 8U << 20;  // for 96 terms
    unsigned largest = 0;
    for (const double part : sum.parts) largest = std::max(largest, __double2hiint(part) & exponent_bits);
    const double power = __hiloint2double(static_cast<int>(warp_max(largest) + headroom), 0);
    double taken = 0;
    for (double& part : sum.parts) {
      const double leading = (power + part) - power;
      part -= leading;
      taken += leading;
    }
#pragma unroll
    for (int lanes = warp_lanes / 2; lanes > 0; lanes /= 2) taken += shuffle_xor(taken, lanes);
    return taken;
  }

  /// Merges within the warp and then within the block, because all threads would otherwise contend for the same few
  /// limbs.
  __device__ __forceinline__ static void finish_exactly(ExactSum& sum, LongAccumulator& total) {
    constexpr int most_rounds = 6;
    double mine = 0;  // each of the first lanes adds one round's sum
#pragma unroll 1
    for (int round = 0; round < most_rounds && any_lane(!sum.is_empty()); ++round) {
      const double taken = extract_from_warp(sum);
      if (thread() % warp_lanes == round) mine = taken;
    }
    if (mine != 0) sum.total->add_without_carry(mine);
    sum.finish();
    __syncthreads();
    if (thread() < LongAccumulator::limb_count && sum.total->limbs[thread()] != 0)
      total.add_to_limb(thread(), sum.total->limbs[thread()]);
  }

  __device__ __forceinline__ static bool within(const Box<3>& box, int axis, std::int64_t position) {
    return position >= box.begin[axis] && position < box.end[axis];
  }
  __device__ __forceinline__ static Index<3> along(Index<3> cell, int distance) {
    cell[slowest] += distance;
    return cell;
  }

  __device__ __forceinline__ std::ptrdiff_t stride() const { return slowest == 0 ? stride_z() : stride_y(); }
  __device__ __forceinline__ std::ptrdiff_t stride_y() const { return P::dimensions > 1 ? args_.stride_y : 0; }
  __device__ __forceinline__ std::ptrdiff_t stride_z() const { return P::dimensions > 2 ? args_.stride_z : 0; }
  __device__ __forceinline__ std::ptrdiff_t offset_of(const Index<3>& cell) const {
    const Index<3> local = cell - args_.stored.begin;
    return local[0] * stride_z() + local[1] * stride_y() + local[2];
  }
  template <int I>
  __device__ __forceinline__ auto* field(std::ptrdiff_t offset) const {
    return static_cast<typename At<I>::Element*>(args_.operands[I]) + offset;
  }
  /// What a field holds before this sweep.
  template <int I>
  __device__ __forceinline__ auto old_lane(std::ptrdiff_t offset) const {
    const auto* previous = static_cast<const typename At<I>::Element*>(args_.previous[I]);
    return load_lane<width>(At<I>::role == Role::next ? previous + offset : field<I>(offset));
  }

  template <int I, class Cells>
  __device__ __forceinline__ void store(std::ptrdiff_t offset, const Cells& lane, unsigned mask) const {
    if (mask == (1U << width) - 1) return store_lane(field<I>(offset), lane);
    store_cells(field<I>(offset), lane, mask);
  }

  /// Loads the columns for the plane before `offset`, ready for the first `move_columns`.
  __device__ __forceinline__ void fill_columns(std::ptrdiff_t offset) {
    for_each_operand<P>([&]<int I>(Int<I>) {
      constexpr int radius = At<I>::radius;
#pragma unroll
      for (int dz = -radius; dz < radius; ++dz) {
        if constexpr (radius > 0)
          columns_.template at<I>().planes[radius + dz + 1] = old_lane<I>(offset + dz * stride());
      }
    });
  }

  /// Advances the columns to `offset`, and prefetches later planes.
  __device__ __forceinline__ void move_columns(std::ptrdiff_t offset, bool prefetches) {
    for_each_operand<P>([&]<int I>(Int<I>) {
      constexpr int radius = At<I>::radius;
      if constexpr (radius > 0) {
        auto& planes = columns_.template at<I>().planes;
#pragma unroll
        for (int plane = 0; plane < 2 * radius; ++plane) planes[plane] = planes[plane + 1];
        planes[2 * radius] = old_lane<I>(offset + radius * stride());
      }
      if constexpr (At<I>::field && (!At<I>::written || At<I>::role == Role::update)) {
        if (prefetches) prefetch_to_l2(field<I>(offset + (radius + prefetched_planes) * stride()));
      }
    });
  }

  /// Cells outside the box keep their value in the next buffer.
  __device__ __forceinline__ void keep(std::ptrdiff_t offset, unsigned mask) const {
    for_each_operand<P>([&]<int I>(Int<I>) {
      if constexpr (At<I>::role == Role::next) {
        store<I>(offset, old_lane<I>(offset), mask);
      }
    });
  }

  template <int Length>  // NOLINTNEXTLINE(readability-function-cognitive-complexity): nested lambdas, not branches
  __device__ __forceinline__ void sweep_rows(const Index<3>& first, std::ptrdiff_t offset, unsigned in_work,
                                             unsigned in_box) {
    // Prefetch first. The compiler does not move loads above a branch, such as the one in a division, so each would
    // otherwise wait for memory in turn.
    for_each_operand<P>([&]<int I>(Int<I>) {
#pragma unroll
      for (int k = 0; k < Length; ++k) {
        if constexpr (At<I>::radius > 0 && !Shape::marches)
          prefetch_to_l2(field<I>(offset + (k + At<I>::radius) * (P::dimensions > 1 ? stride() : 0)));
      }
    });
    PerOperand<Lanes, typename P::Sequence> lanes;
    CellTerms terms[Length][width][P::tallies];
#pragma unroll
    for (int k = 0; k < Length; ++k) {
      for_each_operand<P>([&]<int I>(Int<I>) {
        if constexpr (At<I>::field && At<I>::radius == 0)
          lanes.template at<I>().rows[k] = old_lane<I>(offset + k * stride());
      });
#pragma unroll
      for (int i = 0; i < width; ++i) {
        Index<3> index = along(first, k);
        index[2] += i;
        if constexpr (!guards_each_cell<P>)  // clamped, because a profile has no values beyond the grid
          index[2] = std::clamp<std::int64_t>(index[2], args_.box.begin[2], args_.box.end[2] - 1);
        Cell<P> cell{{}, index, args_.step, &args_.parameters, tallies_, &stray_, Exact ? terms[k][i] : nullptr};
        for_each_reduction<P>(
            [&](int r, ReduceOp) { terms[k][i][r].overflow = has(in_box, i) ? exact_[r].total : nullptr; });
        for_each_operand<P>([&]<int I>(Int<I>) {
          if constexpr (At<I>::field && At<I>::radius == 0) {
            cell.operands[I] = {&lanes.template at<I>().rows[k].cells[i]};
          } else if constexpr (At<I>::field) {
            cell.operands[I] = {
                field<I>(offset), stride_y(), stride_z(), width, {slowest == 0 ? k : 0, slowest == 1 ? k : 0, i}};
            if constexpr (Shape::marches)
              cell.operands[I].column = &columns_.template at<I>().planes[At<I>::radius].cells[i];
          } else {
            cell.operands[I] = {args_.operands[I]};
          }
        });
        call_if(has(in_box, i), cell);
      }
    }
#pragma unroll
    for (int k = 0; k < Length; ++k) {
      for_each_operand<P>([&]<int I>(Int<I>) {
        if constexpr (At<I>::written) {
          store<I>(offset + k * stride(), lanes.template at<I>().rows[k], in_box);
        }
      });
      if (in_box != in_work) keep(offset + k * stride(), in_work & ~in_box);
    }
    for_each_reduction<P>([&](int r, ReduceOp op) {
      tallies_[r].widen(op);
#pragma unroll
      for (int cell = 0; cell < Length * width; ++cell) {
        if (Exact) exact_[r].add(terms[cell / width][cell % width][r]);
      }
    });
  }

  __device__ __forceinline__ void call_if(bool inside, Cell<P> cell) {
    if constexpr (guards_each_cell<P>) {
      if (inside) call(functor_, cell);
    } else {
      Tally trial[P::tallies];
      for_each_reduction<P>([&](int r, ReduceOp) { trial[r] = tallies_[r]; });
      unsigned stray = 0;
      cell.tallies = trial;
      cell.stray = &stray;
      call(functor_, cell);
      if (stray != 0 && inside) stray_ = stray;
      for_each_reduction<P>([&](int r, ReduceOp) { tallies_[r] = select(inside, trial[r], tallies_[r]); });
    }
  }

  const typename P::Functor& functor_;
  const SweepArgs& args_;
  PerOperand<Column, typename P::Sequence> columns_;
  Tally tallies_[P::tallies];
  ExactSum exact_[P::tallies];
  unsigned stray_ = 0;
};

template <class P, class Shape, bool Exact>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks_per_processor)
    plain_sweep(const YOKE_GRID_CONSTANT typename P::Functor given_functor,
                const YOKE_GRID_CONSTANT SweepArgs given_args, const YOKE_GRID_CONSTANT PlainTiling tiling) {
  const auto& functor = uncopied(given_functor);
  const SweepArgs& args = uncopied<typename P::Functor>(given_args);
  if (args.is_skipped()) return;
  PlainSweep<P, Shape, Exact> sweep(functor, args);
  const auto corner_of = [&](unsigned tile) {
    const auto take = [&](unsigned count) {
      const std::int64_t along = tile % count;
      tile /= count;
      return along;
    };
    const std::int64_t x = take(tiling.tiles[2]);
    if (P::dimensions < 3) return tiling.origin + Index<3>{0, std::int64_t{tile} * Shape::tile_y, x * Shape::tile_x};
    const std::int64_t near_z = take(tiling.together);
    const std::int64_t y = take(tiling.tiles[1]);
    const std::int64_t z = tile * tiling.together + near_z;
    return tiling.origin + Index<3>{z * Shape::tile_z, y * Shape::tile_y, x * Shape::tile_x};
  };
  if constexpr (P::reductions == 0) {
    sweep.sweep_tile(corner_of(blockIdx.x));
  } else {  // fewer blocks than tiles, so that there are few partials
    const unsigned tiles = tiling.tiles[0] * tiling.tiles[1] * tiling.tiles[2];
    for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) sweep.sweep_tile(corner_of(tile));
  }
  sweep.finish();
}

}  // namespace yoke::detail
