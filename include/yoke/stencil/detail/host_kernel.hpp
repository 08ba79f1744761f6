#pragma once

// A functor as loops over a box, for devices that run host code. Tiling, fusing and threads are the library's business.

#include <algorithm>

#include <yoke/stencil/detail/program.hpp>

// The iterations of the next loop are independent: no field of a stage is both written and read at an offset.
#ifdef __clang__
#define YOKE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__CUDACC__)
#define YOKE_INDEPENDENT _Pragma("nv_diag_suppress 1675") _Pragma("GCC ivdep")
#else
#define YOKE_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace yoke::detail {

/// Sweeps a HostBlock `Lanes` cells at a time. Each lane has its own tallies, so the loop over lanes vectorises without
/// reordering any sum. With one lane, it also serves exact sums and the checked mode.
template <class P, int Lanes, class Sequence = typename P::Sequence>
class HostSweep;

template <class P, int Lanes, int... I>
class HostSweep<P, Lanes, std::integer_sequence<int, I...>> {
 public:
  static void run(const void* erased_functor, const HostBlock& block) {
    const auto functor = *static_cast<const typename P::Functor*>(erased_functor);  // a copy aliases no field
    const ParameterValues parameters = *block.parameters;
    Tallies tallies;
    ExactSum exact[P::tallies];
    Cell<P> first{{}, block.box.begin, block.step, &parameters};
    if constexpr (Lanes == 1) {
      for (int r = 0; r < P::reductions && block.exact != nullptr; ++r) exact[r].total = block.exact + r;
      first.exact = block.exact != nullptr ? exact : nullptr;
      first.checks = block.checks;
    }
    (start<I>(tallies), ...);

    const std::int64_t width = block.box.extent(2);
    for (std::int64_t z = 0; z < block.box.extent(0); ++z) {
      for (std::int64_t y = 0; y < block.box.extent(1); ++y) {
        Cell<P> row = first;
        row.index = first.index + Index<3>{z, y, 0};
        ((row.operands[I] = row_of<I>(block.operands[I], z, y)), ...);
        const CellPointer previous[] = {row_of<I>(block.previous[I], z, y, Role::next)...};
        sweep_row(functor, row, previous, width, tallies);
      }
    }

    (finish<I>(tallies, block.partials), ...);
    for (int r = 0; r < P::reductions && first.exact != nullptr; ++r) exact[r].finish();
  }

 private:
  template <int J>
  using At = typename P::template At<J>;

  struct Tallies {
    float narrow[P::tallies][Lanes];
    double wide[P::tallies][Lanes];
    double magnitude[P::tallies][Lanes];
    int run = 0;

    [[nodiscard]] Tally get(int r, int lane) const { return {narrow[r][lane], wide[r][lane], magnitude[r][lane]}; }
    void set(int r, int lane, const Tally& tally) {
      narrow[r][lane] = tally.narrow;
      wide[r][lane] = tally.wide;
      magnitude[r][lane] = tally.magnitude;
    }
  };

  static void sweep_row(const typename P::Functor& functor, const Cell<P>& row, const CellPointer* previous,
                        std::int64_t width, Tallies& tallies) {
    std::int64_t x = 0;
    while (x < width) {
      if (tallies.run == narrow_run_cells) {
        (widen<I>(tallies), ...);
        tallies.run = 0;
      }
      const int groups = static_cast<int>(std::min<std::int64_t>((width - x) / Lanes, narrow_run_cells - tallies.run));
      for (int group = 0; group < groups; ++group, x += Lanes) {
        YOKE_INDEPENDENT
        for (int lane = 0; lane < Lanes; ++lane) compute(functor, row, previous, x + lane, tallies, lane);
      }
      if (Lanes > 1 && groups == 0) {
        for (int lane = 0; x < width; ++x, ++lane) {
          asm("");  // keeps this short loop scalar, which halves the time to compile
          compute(functor, row, previous, x, tallies, lane);
        }
      }
      tallies.run += std::max(groups, 1);
    }
  }

  static void compute(const typename P::Functor& functor, const Cell<P>& row, const CellPointer* previous,
                      std::int64_t x, Tallies& tallies, int lane) {
    Tally mine[P::tallies];
    PerOperand<Result, typename P::Sequence> results;
    (load<I>(results.template at<I>(), previous[I], x, mine, tallies, lane), ...);
    const Cell<P> cell{{cell_of<I>(row.operands[I], x, results.template at<I>())...},
                       {row.index[0], row.index[1], row.index[2] + x},
                       row.step,
                       row.parameters,
                       mine,
                       row.exact,
                       row.checks};
    call(functor, cell);
    (store<I>(results.template at<I>(), row.operands[I], x, mine, tallies, lane), ...);
  }

  template <int J>
  struct Result {
    typename At<J>::Element value;
  };

  template <int J>
  static typename At<J>::Element* element(const CellPointer& row, std::int64_t x) {
    return static_cast<typename At<J>::Element*>(row.data) + x;
  }

  template <int J>
  static CellPointer row_of(const CellPointer& corner, std::int64_t z, std::int64_t y, Role role = At<J>::role) {
    if (!At<J>::field || At<J>::role != role) return corner;
    return {element<J>(corner, z * corner.stride_z + y * corner.stride_y), corner.stride_y, corner.stride_z};
  }

  template <int J>
  static CellPointer cell_of(const CellPointer& row, std::int64_t x, Result<J>& result) {
    if constexpr (At<J>::role == Role::next) return {&result.value, 0, 0};
    return {element<J>(row, At<J>::field ? x : 0), row.stride_y, row.stride_z};
  }

  template <int J>
  static void load(Result<J>& result, const CellPointer& previous, std::int64_t x, Tally* mine, const Tallies& tallies,
                   int lane) {
    if constexpr (At<J>::role == Role::next) result.value = *element<J>(previous, x);
    if constexpr (At<J>::role == Role::reduction) mine[P::template slot<J>] = tallies.get(P::template slot<J>, lane);
  }

  template <int J>
  static void store(const Result<J>& result, const CellPointer& row, std::int64_t x, const Tally* mine,
                    Tallies& tallies, int lane) {
    if constexpr (At<J>::role == Role::next) *element<J>(row, x) = result.value;
    if constexpr (At<J>::role == Role::reduction) tallies.set(P::template slot<J>, lane, mine[P::template slot<J>]);
  }

  template <int J>
  static void start(Tallies& tallies) {
    if constexpr (At<J>::role == Role::reduction) {
      for (int lane = 0; lane < Lanes; ++lane) tallies.set(P::template slot<J>, lane, Tally::start(At<J>::op));
    }
  }

  template <int J>
  static void widen(Tallies& tallies) {
    if constexpr (At<J>::role == Role::reduction && adds(At<J>::op)) {
      for (int lane = 0; lane < Lanes; ++lane) {
        Tally tally = tallies.get(P::template slot<J>, lane);
        tally.widen(At<J>::op);
        tallies.set(P::template slot<J>, lane, tally);
      }
    }
  }

  template <int J>
  static void finish(const Tallies& tallies, Partial* partials) {
    if constexpr (At<J>::role == Role::reduction) {
      constexpr int r = P::template slot<J>;
      constexpr ReduceOp op = At<J>::op;
      Partial total = partials[r];
      for (int lane = 0; lane < Lanes; ++lane) total = combine(op, total, tallies.get(r, lane).partial(op));
      partials[r] = total;
    }
  }
};

template <class P, int Lanes>
__attribute__((flatten)) void sweep_portably(const void* functor, const HostBlock& block) {
  HostSweep<P, Lanes>::run(functor, block);
}

#ifdef __x86_64__
template <class P>
__attribute__((flatten, target("avx2,fma"))) void sweep_avx2(const void* functor, const HostBlock& block) {
  HostSweep<P, host_lanes>::run(functor, block);
}

template <class P>
__attribute__((flatten, target("avx512f,avx512vl,avx512bw,avx512dq,fma"))) void sweep_avx512(const void* functor,
                                                                                             const HostBlock& block) {
  HostSweep<P, host_lanes>::run(functor, block);
}

/// The bits in this processor's widest vectors: 512, 256 or 0.
int host_vector_bits();

template <class P>
HostFunction widest_host_sweep() {
  if (host_vector_bits() == 0) return sweep_portably<P, 1>;
  return host_vector_bits() == 512 ? sweep_avx512<P> : sweep_avx2<P>;
}
#else
template <class P>
HostFunction widest_host_sweep() {
  return sweep_portably<P, host_lanes>;
}
#endif

}  // namespace yoke::detail
