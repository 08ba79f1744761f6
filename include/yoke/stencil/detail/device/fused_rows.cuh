#pragma once

// Many sweeps of a 2D stage in one pass over memory.
//
// A block is a pipeline of warps, several links long and several columns wide. A link is one warp that does a few
// sweeps as a SweepChain. It passes its rows to the next link through shared memory, `unroll` rows at each barrier.
//
// A link's results are invalid in the outermost quad (four cells) at each side of the warp, and there the next link
// reads what the neighbouring column wrote. So only the rim of the whole block grows with the depth, and more depth
// takes more warps but no more registers per thread. One or two extra warps in each column, the movers, stream rows
// from and to global memory, so that the links execute little besides the functor.
//
//   memory -> mover -> link 0 -> link 1 -> ... -> mover -> memory

#include <yoke/stencil/detail/device/row_mover.cuh>

namespace yoke::detail {

template <class P, class Shape>
class RowLink {
  using Chain = SweepChain<P, Shape>;
  using Record = RowRecord<P, Shape>;
  static constexpr int unroll = Shape::unroll;
  static constexpr int narrow_iterations = ceil_div(ChainTallies<P, Shape>::narrow_run, unroll);
  /// Leaving the loop to widen moves the whole history to other registers and back. A sum of floats saves more by
  /// staying within it than the test costs, and a count, as measured on bytes, does not.
  static constexpr bool widens_in_loop = P::operands.sums() > 0;
  static constexpr bool widens_after_loop = P::operands.count(ReduceOp::count) > 0 && !widens_in_loop;
  static_assert(Chain::lag <= quad_cells);

 public:
  __device__ __forceinline__ RowLink(const typename P::Functor& functor, const SweepArgs& args, const RowTiling& tiling,
                                     const RowColumn<P, Shape>& column, int link)
      : tiling_(tiling),
        column_(column),
        link_(link),
        lane_(threadIdx.x % warp_lanes),
        chain_(functor, args, nullptr, reinterpret_cast<WidenedSums<P, Shape>*>(block_memory())[threadIdx.x],
               args.sweeps - (tiling.links - link) * Shape::depth, 0, column.x + lane_ * Shape::width,
               cells_within<Shape::width>(column.x + lane_ * Shape::width, column.owned_begin, column.owned_end)) {}

  __device__ __forceinline__ void run(int item, bool again) {
    // The two branches share no live registers, so the rarer one cannot make the other spill.
    if (chain_.cells_need_no_tests()) {
      run<Tests::none>();
      chain_.write_partials(item, again);
    } else {
      run<Tests::cells>();
      chain_.write_partials(item, again);
    }
  }

 private:
  template <Tests Steady>
  __device__ __forceinline__ void run() {
    const int behind = link_ * Chain::lag;
    const int start = column_.start(behind);
    const int skipped = (start - column_.start(0)) / unroll;
    const int steady_begin = chain_.steady_begin() + behind;
    const int steady_end = min(chain_.steady_end() + behind, column_.last) - unroll + 1;

    // A link cycles through its input buffers, and alternates between the two output buffers that follow them.
    const int bytes = tiling_.buffer_bytes;
    const int outputs = (RowTiling::first_buffers + 2 * link_) * bytes;
    const int inputs = keep_in_register(link_ == 0 ? 0 : outputs - 2 * bytes);
    const int record = keep_in_register(column_.buffers + lane_ * Record::bytes);
    int in = inputs + skipped % 2 * bytes;
    int out = outputs + skipped % 2 * bytes;
    int until_widening = narrow_iterations;
    const auto hand_over = [&] {
      in = in + bytes == outputs ? inputs : in + bytes;
      out = 2 * outputs + bytes - out;
      sync_warps();
      if (widens_in_loop && --until_widening == 0) {
        chain_.tallies().widen();
        until_widening = narrow_iterations;
      }
    };
#pragma unroll
    for (int q = 0; q < Shape::quads; ++q) writes_[q] = keep_in_register(column_.writes(lane_ * Shape::quads + q)) != 0;

    idle_for(1 + link_ + skipped);
    for (int t = start; t < column_.last;) {
      const int run_end = widens_after_loop ? min(t + narrow_iterations * unroll, column_.last) : column_.last;
      const int stop = t < column_.storing ? column_.storing : run_end;
#pragma unroll 1
      for (; t < stop && (t < steady_begin || t >= steady_end); t += unroll) {
#pragma unroll 1
        for (int phase = 0; phase < unroll; ++phase)
          advance<Tests::all>({record + in}, {record + out}, t - behind, phase, t + phase < column_.last);
        hand_over();
      }
#pragma unroll 1
      for (const int limit = min(stop, steady_end); t < limit; t += unroll) {
#pragma unroll
        for (int phase = 0; phase < unroll; ++phase) advance<Steady>({record + in}, {record + out}, t - behind, phase);
        hand_over();
      }
      if (t == column_.storing && !column_.starts_grid) {
        chain_.restart_tallies();
      } else {
        chain_.tallies().widen();
      }
    }
    idle_for(tiling_.links - 1 - link_);
  }

  template <Tests tests>
  __device__ __forceinline__ void advance(Record from, Record to, int row, int phase, bool counts = true) {
    for_each_evolving<P>([&]<int I>(Int<I>) {
#pragma unroll
      for (int q = 0; q < Shape::quads; ++q) set_quad(chain_.template newest<I>(), q, from.template at<I>(q, phase));
    });
    chain_.template advance<tests>(row + phase, counts);
    for_each_evolving<P>([&]<int I>(Int<I>) {
#pragma unroll
      for (int q = 0; q < Shape::quads; ++q) {
        if (writes_[q]) to.template at<I>(q, phase) = quad_of(chain_.template newest<I>(), q);
      }
    });
  }

  const RowTiling& tiling_;
  const RowColumn<P, Shape>& column_;
  int link_;
  int lane_;
  bool writes_[Shape::quads];
  Chain chain_;
};

template <class P, class Shape>
__global__ void __launch_bounds__(Shape::threads, 1)
    fused_rows(const YOKE_GRID_CONSTANT typename P::Functor functor, const YOKE_GRID_CONSTANT SweepArgs args,
               const YOKE_GRID_CONSTANT RowTiling tiling) {
  if (args.is_skipped()) return;
  // The links' warps come before the movers, and are assigned diagonally, so that each warp scheduler gets a share of
  // every link and every column.
  const int warp = threadIdx.x / warp_lanes;
  const int mover = warp - tiling.links * tiling.columns;
  const int number = uniform(mover >= 0 ? mover % tiling.columns : warp / tiling.links);
  const int link = uniform(mover >= 0 ? -1 : (warp + number) % tiling.links);

  bool again = false;
  tiling.for_each_piece(blockIdx.x, [&](int strip, int first_period, int end_period) {
    const auto row = [&](int iteration) {
      return min(static_cast<int>(args.work.begin[1]) + iteration * Shape::unroll, static_cast<int>(args.work.end[1])) +
             static_cast<int>(blockIdx.y) * tiling.twin_distance;
    };
    const RowColumn<P, Shape> column(args, tiling, number, strip, row(first_period), row(end_period));
    if (link < 0) {
      const int duty = uniform(mover / tiling.columns);
      RowMover<P, Shape>(args, tiling, column).run(duty == 0, duty == tiling.movers - 1);
    } else {
      const unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
      RowLink<P, Shape>(functor, args, tiling, column, link).run(block * tiling.columns + number, again);
    }
    again = true;
  });
}

}  // namespace yoke::detail
