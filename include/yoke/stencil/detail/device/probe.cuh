#pragma once

// A probe is a kernel that is never launched. It calls the functor on one cell, with every input and output replaced by
// a mark (see probe_marks.cuh), so that its compiled code shows exactly what the functor reads and computes. The
// library builds fused kernels from that code at run time.

#include <yoke/stencil/detail/device/probe_marks.cuh>
#include <yoke/stencil/detail/device/program.hpp>

namespace yoke::detail {

template <class Functor>
struct ProbeConstants {
  Functor functor;
  ParameterValues parameters;
};

template <class Operand>
inline constexpr bool is_probed =
    Operand::role == Role::parameter || ProbeWords<typename Operand::Element>::count <= max_probed_words;

template <class P, class Sequence = typename P::Sequence>
class Probe;

template <class P, int... I>
class Probe<P, std::integer_sequence<int, I...>> {
 public:
  __device__ __forceinline__ static void run(const ProbeConstants<typename P::Functor>& constants) {
    Values values;
    Tally tallies[P::tallies];
    unsigned stray = 0;
    (read<I>(values, tallies), ...);
    const Cell<P> cell{{pointer_to<I>(values)...}, {}, 0, &constants.parameters, tallies, &stray};
    constants.functor(argument_of<I>(cell)...);
    (write<I>(values, tallies), ...);
    probe_write(probed_stray, stray);
  }

 private:
  template <int J>
  using At = typename P::template At<J>;

  /// A union, because a cell's type need not have a default constructor.
  template <int J>
  struct Value {
    __device__ __forceinline__ Value() {}
    union {
      typename At<J>::Element value;
    };
  };

  using Values = PerOperand<Value, typename P::Sequence>;

  template <int J>
  __device__ __forceinline__ static void read(Values& values, Tally* tallies) {
    if constexpr (At<J>::written) {
      const auto previous = probe_read<typename At<J>::Element>(J);
      std::memcpy(&values.template at<J>().value, &previous, sizeof previous);
    } else if constexpr (At<J>::role == Role::reduction) {
      tallies[P::template slot<J>] = {probe_read<float>(probed_tally(J, 0)), probe_read<double>(probed_tally(J, 1)),
                                      probe_read<double>(probed_tally(J, 2))};
    }
  }

  template <int J>
  __device__ __forceinline__ static CellPointer pointer_to(Values& values) {
    if constexpr (At<J>::written) return {&values.template at<J>().value};
    return {nullptr, 0, 0, 0, {}, nullptr, J + 1};
  }

  template <int J>
  __device__ __forceinline__ static decltype(auto) argument_of(const Cell<P>& cell) {
    constexpr Role role = At<J>::role;
    if constexpr (role == Role::scalar) {
      return static_cast<typename At<J>::Element>(probe_read<double>(J));
    } else if constexpr (role == Role::profile || role == Role::index || role == Role::step) {
      return probe_read<typename At<J>::Element>(J);
    } else {
      return argument<P, J>(cell);
    }
  }

  template <int J>
  __device__ __forceinline__ static void write(Values& values, const Tally* tallies) {
    if constexpr (At<J>::written) {
      probe_write(J, values.template at<J>().value);
    } else if constexpr (At<J>::role == Role::reduction) {
      const Tally& tally = tallies[P::template slot<J>];
      probe_write(probed_tally(J, 0), tally.narrow);
      probe_write(probed_tally(J, 1), tally.wide);
      probe_write(probed_tally(J, 2), tally.magnitude);
    }
  }
};

template <class P>
__global__ void probe(const YOKE_GRID_CONSTANT ProbeConstants<typename P::Functor> constants) {
  Probe<P>::run(constants);
}

/// A function has no typeid, so this type's name stands for the probe's. Being in the same namespace, it has P mangled
/// in the same way.
template <class P>
struct ProbeTag {};

}  // namespace yoke::detail
