#pragma once

// One sweep of any stage in SYCL.

#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include <yoke/runtime/detail/sycl_loops.hpp>
#include <yoke/stencil/detail/device/program.hpp>
#include <yoke/stencil/detail/item_sweep.hpp>

namespace yoke::detail {

static_assert(item_tile_cells == sycl_lanes);

/// Out of line, because Intel's runtime for CPUs loses both arguments when it vectorises this in place.
YOKE_OUT_OF_LINE void add_terms(ExactSum& sum, const CellTerms& terms) { sum.add(terms); }

/// Holds only what P needs of SweepArgs, because a device may allow a kernel as little as 1 KiB of arguments.
template <class P, class Sequence = typename P::Sequence>
class SyclSweep;

template <class P, int... I>
class SyclSweep<P, std::integer_sequence<int, I...>> {
 public:
  SyclSweep(const typename P::Functor& functor, const SweepArgs& args, const ItemTiling& tiling)
      : functor_(functor),
        operands_{args.operands[I]...},
        previous_{args.previous[I]...},
        stride_y_(args.stride_y),
        stride_z_(args.stride_z),
        origin_(args.stored.begin),
        work_(args.work),
        box_(args.box),
        step_(args.step),
        skip_(args.skip),
        stray_(args.stray),
        tiling_(tiling) {
    if constexpr (has_parameters) parameters_ = args.parameters;
  }

  void operator()(const sycl::nd_item<1>& item) const {
    if (!is_skipped()) sweep_tile(static_cast<std::uint32_t>(item.get_group(0)), item, nullptr, nullptr);
  }

  [[nodiscard]] bool is_skipped() const { return skip_ != nullptr && *skip_ != 0; }
  template <int J>
  [[nodiscard]] LongAccumulator* accumulator() const {
    return static_cast<LongAccumulator*>(operands_[J]);
  }

  void sweep_run(const sycl::nd_item<1>& item, Tally* tallies, ExactSum* exact) const {
    const std::uint32_t first = static_cast<std::uint32_t>(item.get_group(0)) * tiling_.run;
    for (std::uint32_t tile = first; tile < sycl::min(first + tiling_.run, tiling_.tiles); ++tile) {
      sweep_tile(tile, item, tallies, exact);
      (widen<I>(tallies), ...);
    }
  }

 private:
  static constexpr bool has_parameters = P::operands.parameter_offset() > 0;
  template <int J>
  using At = typename P::template At<J>;
  template <int J>
  struct Result {
    typename At<J>::Element value;
  };
  struct NoParameters {};

  YOKE_FUNCTION void sweep_tile(std::uint32_t tile, const sycl::nd_item<1>& item, Tally* tallies,
                                ExactSum* exact) const {
    const auto lane = static_cast<std::int64_t>(item.get_local_id(0));
    const std::int64_t width = std::int64_t{1} << tiling_.width_log2;
    const std::uint32_t band = tile / tiling_.tiles_x;
    const Index<3> index =
        work_.begin + Index<3>{band / tiling_.tiles_y,
                               band % tiling_.tiles_y * (sycl_lanes / width) + (lane >> tiling_.width_log2),
                               tile % tiling_.tiles_x * width + (lane & (width - 1))};
    if (index[1] >= work_.end[1] || index[2] >= work_.end[2]) return;
    const Index<3> local = index - origin_;
    const std::ptrdiff_t offset = local[0] * stride_z_ + local[1] * stride_y_ + local[2];

    PerOperand<Result, typename P::Sequence> results;
    (load<I>(results.template at<I>(), offset), ...);
    if (box_.contains(index)) {
      unsigned stray = 0;
      CellTerms terms[P::tallies];
      for (int r = 0; r < P::reductions && exact != nullptr; ++r) terms[r].overflow = exact[r].total;
      Cell<P> cell{{cell_of<I>(results.template at<I>(), offset)...}, index, step_, nullptr, tallies, &stray};
      if (exact != nullptr) cell.exact = terms;
      if constexpr (has_parameters) cell.parameters = &parameters_;
      call(functor_, cell);
      if (stray != 0) *stray_ = stray;
      for (int r = 0; r < P::reductions && exact != nullptr; ++r) add_terms(exact[r], terms[r]);
    }
    (store<I>(results.template at<I>(), offset), ...);
  }

  template <int J>
  auto* element(std::ptrdiff_t offset) const {
    return static_cast<typename At<J>::Element*>(operands_[J]) + offset;
  }

  template <int J>
  CellPointer cell_of(Result<J>& result, std::ptrdiff_t offset) const {
    if constexpr (At<J>::role == Role::next) return {&result.value, 0, 0};
    return {element<J>(At<J>::field ? offset : 0), stride_y_, stride_z_};
  }

  /// A cell that is outside the box, or that the functor does not assign, keeps its value in the next buffer.
  template <int J>
  void load(Result<J>& result, std::ptrdiff_t offset) const {
    if constexpr (At<J>::role == Role::next) {
      result.value = static_cast<const typename At<J>::Element*>(previous_[J])[offset];
    }
  }

  template <int J>
  void store(const Result<J>& result, std::ptrdiff_t offset) const {
    if constexpr (At<J>::role == Role::next) *element<J>(offset) = result.value;
  }

  template <int J>
  static void widen(Tally* tallies) {
    if constexpr (At<J>::role == Role::reduction) tallies[P::template slot<J>].widen(At<J>::op);
  }

  typename P::Functor functor_;
  void* operands_[P::count];
  const void* previous_[P::count];
  std::ptrdiff_t stride_y_;
  std::ptrdiff_t stride_z_;
  Index<3> origin_;
  Box<3> work_;
  Box<3> box_;
  std::int64_t step_;
  const int* skip_;
  unsigned* stray_;
  ItemTiling tiling_;
  std::conditional_t<has_parameters, ParameterValues, NoParameters> parameters_{};
};

inline Partial fold_partials(const sycl::nd_item<1>& item, Partial (&lanes)[sycl_lanes], ReduceOp op, Partial mine) {
  return fold_group(item, lanes, mine, [op](const Partial& a, const Partial& b) { return combine(op, a, b); });
}

template <class P, bool Exact, class Sequence = typename P::Sequence>
struct SyclReducingSweep;

template <class P, bool Exact, int... I>
struct SyclReducingSweep<P, Exact, std::integer_sequence<int, I...>> {
  struct Shared {
    Partial partials[sycl_lanes];
    ExactSum sums[Exact ? sycl_lanes : 1];
  };

  void operator()(const sycl::nd_item<1>& item, Shared& shared) const {
    if (sweep.is_skipped()) return;
    Tally tallies[P::tallies];
    ExactSum sums[P::tallies];
    (start<I>(tallies, sums), ...);
    sweep.sweep_run(item, tallies, Exact ? sums : nullptr);
    (finish<I>(item, shared, tallies, sums), ...);
  }

  template <int J, class O = typename P::template At<J>>
  void start(Tally* tallies, ExactSum* sums) const {
    if constexpr (O::role == Role::reduction) {
      constexpr int r = P::template slot<J>;
      tallies[r] = Tally::start(O::op);
      if (Exact) sums[r].total = sweep.template accumulator<J>();
    }
  }

  template <int J, class O = typename P::template At<J>>
  void finish(const sycl::nd_item<1>& item, Shared& shared, const Tally* tallies, const ExactSum* sums) const {
    if constexpr (O::role == Role::reduction) {
      constexpr int r = P::template slot<J>;
      const bool first = item.get_local_id(0) == 0;
      const Partial total = fold_partials(item, shared.partials, O::op, tallies[r].partial(O::op));
      if (first && !Exact) partials[r * items + item.get_group(0)] = total;
      if (first && Exact && !O::sum) sums[r].total->add(O::op, total.value);
      // Merge within the group first, because all work-items would otherwise contend for the same few limbs.
      if constexpr (Exact && O::op == ReduceOp::sum) {
        ExactSum sum = fold_group(item, shared.sums, sums[r], [](ExactSum a, const ExactSum& b) {
          for (const double part : b.parts) a.add(part);
          return a;
        });
        if (first) sum.finish();
      }
    }
  }

  SyclSweep<P> sweep;
  Partial* partials;
  std::ptrdiff_t items;
};

/// A work-group for each row of partials.
struct SyclTotal {
  using Shared = Partial[sycl_lanes];

  void operator()(const sycl::nd_item<1>& item, Shared& lanes) const {
    const std::size_t row = item.get_group(0);
    const ReduceOp op = ops.at[row % ops.count];
    const Partial empty{identity(op), 0};
    Partial mine = empty;
    for (auto i = static_cast<std::ptrdiff_t>(item.get_local_id(0)); i < items; i += sycl_lanes) {
      mine = combine(op, mine, std::exchange(ring[row * items + i], empty));
    }
    mine = fold_partials(item, lanes, op, mine);
    if (item.get_local_id(0) == 0) totals[row] = mine;
  }

  Partial* ring;
  std::ptrdiff_t items;
  ReduceOps ops;
  Partial* totals;
};

template <class P>
void sweep_on_sycl(const Stream& stream, const void* functor, const SweepArgs& args, const ItemTiling& tiling) {
  const SyclSweep<P> sweep(*static_cast<const typename P::Functor*>(functor), args, tiling);
  const std::size_t groups = ceil_div(tiling.tiles, tiling.run);
  if constexpr (P::reductions == 0) {
    launch_groups(stream, groups, sweep);
  } else if (args.exact) {
    launch_groups(stream, groups, SyclReducingSweep<P, true>{sweep, args.partials, args.items});
  } else {
    launch_groups(stream, groups, SyclReducingSweep<P, false>{sweep, args.partials, args.items});
  }
}

inline void total_on_sycl(const Stream& stream, Partial* ring, std::ptrdiff_t items, ReduceOps ops, Partial* totals,
                          int count) {
  launch_groups(stream, count, SyclTotal{ring, items, ops, totals});
}

template <class P>
inline constexpr SyclSweeps sycl_sweeps{sweep_on_sycl<P>, total_on_sycl};

}  // namespace yoke::detail
