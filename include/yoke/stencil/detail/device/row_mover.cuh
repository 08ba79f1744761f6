#pragma once

// A warp that feeds a column's first link from memory, or stores what leaves its last, or does both.
//
// Neighbouring threads move neighbouring quads, whichever lanes those belong to, so that accesses coalesce. The links
// wait for this warp at every barrier, so it only advances cursors and never recomputes an address.

#include <yoke/stencil/detail/device/row_buffers.cuh>

namespace yoke::detail {

template <class P, class Shape>
class RowMover {
  using Record = RowRecord<P, Shape>;
  static constexpr int unroll = Shape::unroll;
  static constexpr int parts = Shape::quads;
  static constexpr int part_cells = warp_lanes * quad_cells;
  static constexpr int ahead = RowTiling::first_buffers - 1;

 public:
  __device__ __forceinline__ RowMover(const SweepArgs& args, const RowTiling& tiling, const RowColumn<P, Shape>& column)
      : args_(args),
        tiling_(tiling),
        column_(column),
        lane_(threadIdx.x % warp_lanes),
        quad_in_lane_(keep_in_register(lane_ % parts)),
        record_(keep_in_register(column.buffers + lane_ / parts * Record::bytes)) {
    const int x = column.x + lane_ * quad_cells;
    bool whole_quads = true;
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      loads_[part] = keep_in_register(column.writes(part * warp_lanes + lane_)) != 0;
      from_[part] = row_offset(column.start(0)) + (nearest_stored(args, 2, x + part * part_cells) & -quad_cells);
      stores_[part] = cells_within<quad_cells>(x + part * part_cells, column.owned_begin, column.owned_end);
      whole_quads = whole_quads && (stores_[part] == 0 || stores_[part] == (1U << quad_cells) - 1);
    }
    stores_whole_quads_ = __all_sync(all_warp_lanes, whole_quads);
    to_ = row_offset(column.storing - column.lag) + x - args.stored.begin[2];
  }

  __device__ __forceinline__ void run(bool loads, bool stores) {
    const int bytes = tiling_.buffer_bytes;
    const int first = column_.start(0);
#pragma unroll 1
    for (int buffer = 0; loads && buffer < ahead; ++buffer) request(first + buffer * unroll, record_ + buffer * bytes);

    const int results = (RowTiling::first_buffers + 2 * (tiling_.links - 1)) * bytes;
    int in = ahead * bytes;
    int out = results + tiling_.links % 2 * bytes;
    int done = first - tiling_.links * unroll;  // the iteration that the last link finishes at the next barrier
#pragma unroll 1
    for (int t = first + ahead * unroll; done < column_.last; t += unroll, done += unroll) {
      wait_for_copies<ahead - 1>();
      sync_warps();
      if (loads) request(t, record_ + in);
      if (stores && done >= column_.storing) store(column_.last - done, record_ + out);
      in = in == ahead * bytes ? 0 : in + bytes;
      out = 2 * results + bytes - out;
    }
  }

 private:
  /// Starts loading an iteration's rows: into a buffer for evolving fields, and into the L2 cache for coefficients.
  __device__ __forceinline__ void request(int row, int record) {
    const auto request_quad = [&](int part, int phase, std::ptrdiff_t offset) {
      for_each_evolving<P>([&]<int I>(Int<I>) { copy_async(quad<I>(record, part, phase), field<I>() + offset); });
      for_each_coefficient<P>([&]<int I>(Int<I>) { prefetch_to_l2(field<I>() + offset); });
    };
    const int origin = static_cast<int>(args_.stored.begin[1]);
    const bool plain = row >= origin && row + unroll <= min(static_cast<int>(args_.stored.end[1]), column_.last);
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      if (plain && loads_[part]) {
#pragma unroll
        for (int phase = 0; phase < unroll; ++phase) request_quad(part, phase, from_[part] + phase * args_.stride_y);
      }
    }
    if (!plain) {
#pragma unroll 1
      for (int phase = 0; phase < unroll && row < column_.last; ++phase) {
        const std::ptrdiff_t shift = (nearest_stored(args_, 1, row + phase) + origin - row) * args_.stride_y;
#pragma unroll
        for (int part = 0; part < parts; ++part) {
          if (loads_[part]) request_quad(part, phase, from_[part] + shift);
        }
      }
    }
    commit_copies();
    for (std::ptrdiff_t& cursor : from_) cursor += unroll * args_.stride_y;
  }

  __device__ __forceinline__ void store(int rows_left, int record) {
    for_each_evolving<P>([&]<int I>(Int<I>) {
      using Quad = typename Record::template Quad<I>;
      auto* const first = field<P::template next_of<I>>() + to_;
      if (stores_whole_quads_ && rows_left >= unroll) {
#pragma unroll
        for (int part = 0; part < parts; ++part) {
          if (stores_[part] == 0) continue;
          Quad results[unroll];
#pragma unroll
          for (int phase = 0; phase < unroll; ++phase) results[phase] = quad<I>(record, part, phase);
#pragma unroll
          for (int phase = 0; phase < unroll; ++phase)
            store_lane(first + phase * args_.stride_y + part * part_cells, results[phase]);
        }
        return;
      }
#pragma unroll 1
      for (int phase = 0; phase < min(rows_left, unroll); ++phase) {
#pragma unroll
        for (int part = 0; part < parts; ++part)
          store_cells(first + phase * args_.stride_y + part * part_cells, Quad(quad<I>(record, part, phase)),
                      stores_[part]);
      }
    });
    to_ += unroll * args_.stride_y;
  }

  [[nodiscard]] __device__ __forceinline__ std::ptrdiff_t row_offset(int row) const {
    return (row - args_.stored.begin[1]) * args_.stride_y;
  }
  template <int I>
  __device__ __forceinline__ auto& quad(int record, int part, int phase) const {
    return Record{record + part * (warp_lanes / parts) * Record::bytes}.template at<I>(quad_in_lane_, phase);
  }
  template <int I>
  __device__ __forceinline__ auto* field() const {
    return static_cast<typename P::template Element<I>*>(args_.operands[I]);
  }

  const SweepArgs& args_;
  const RowTiling& tiling_;
  const RowColumn<P, Shape>& column_;
  int lane_;
  int quad_in_lane_;
  int record_;  ///< of the thread's first quad, in the first buffer
  bool loads_[parts];
  unsigned stores_[parts];  ///< a bit for each cell
  bool stores_whole_quads_;
  std::ptrdiff_t from_[parts];  ///< the cursors, in cells
  std::ptrdiff_t to_;
};

}  // namespace yoke::detail
