#pragma once

// The functors that make the levels' coefficients from k and the mask. The class Stages documents what each computes.

#include "solve/stages/neighbours.hpp"
#include "solve/stages/stages.hpp"

namespace yoke::detail::solve {

template <int N>
struct Survey {
  Box<N> unknowns;
  double offset;

  YOKE_FUNCTION void operator()(Index<N> at, double given, std::uint8_t is_fixed, Min<double> least,
                                Max<double> greatest, Min<double> least_positive, Count fixed) const {
    const double k = given + offset;
    least.add(k);
    greatest.add(k);
    least_positive.add(k > 0 ? k : infinity());
    fixed.add(is_fixed != 0 && unknowns.contains(at));
  }
};

template <int N>
struct FillResistivity {
  Box<N> unknowns;
  double offset;
  double unit;

  YOKE_FUNCTION void operator()(Index<N> at, double given, std::uint8_t is_fixed, Out<double> resistivity) const {
    resistivity = (is_fixed == 0 && unknowns.contains(at) ? unit : -unit) / std::fabs(given + offset);
  }
};

template <int N>
struct FillLinks {
  Axis axes[3];

  YOKE_FUNCTION void operator()(Index<N> at, Star<double, 1> resistivity, Out<Links> links,
                                Out<std::uint8_t> kind) const {
    Links own{};
    if (is_unknown(resistivity(0))) {
      own.volume = 1;
      YOKE_UNROLL
      for (int neighbour = 0; neighbour < 2 * N; ++neighbour)
        add_link(own, 3 - N + neighbour / 2, at[neighbour / 2], neighbour % 2 == 0, resistivity);
    }
    links = own;
    kind = own.volume == 0 ? known_cell : own.walls[0] + own.walls[1] + own.walls[2] > 0 ? anchored_cell : unknown_cell;
  }

  YOKE_FUNCTION void add_link(Links& own, int number, std::int64_t index, bool is_low,
                              const Star<double, 1>& resistivity) const {
    constexpr double least_link = 1e-30;  // keeps a link from underflowing beside a far greater screening
    const Axis& axis = axes[number];
    const double other = along(resistivity, number, is_low ? -1 : 1);
    const double exact = axis.coupling * conductance(resistivity(0), other);
    const auto link = static_cast<float>(exact > 0 && exact < least_link ? least_link : exact);
    const End end = is_low ? axis.low : axis.high;
    if (end != End::periodic && index == (is_low ? 0 : axis.size - 1)) {
      own.walls[number] += end == End::fixed_face ? 2 * link : end == End::fixed_beyond ? link : 0;
    } else if (other < 0) {
      own.walls[number] += link;
    } else if (is_low) {
      own.faces[number] = link;
    }
  }
};

/// `Given` is a Merge for each axis.
template <class... Given>
struct CoarsenLinks {
  static constexpr int n = sizeof...(Given);

  YOKE_FUNCTION void operator()(Given... given, Finer<Links> fine, Out<Links> coarse) const {
    const Merge merges[] = {given...};
    Links sum{};
    for (int child = 0; child < 1 << n; ++child) {
      const auto is_second = [&](int axis) { return (child >> (n - 1 - axis) & 1) != 0; };
      bool exists = true;
      YOKE_UNROLL
      for (int axis = 0; axis < n; ++axis) exists = exists && (!is_second(axis) || merges[axis].wall.second > 0);
      if (!exists) continue;
      const Links links = child_of<n>(fine, child);
      sum.volume += links.volume;
      YOKE_UNROLL
      for (int axis = 0; axis < n; ++axis) {
        const int wide = 3 - n + axis;
        sum.walls[wide] += links.walls[wide] * (is_second(axis) ? merges[axis].wall.second : merges[axis].wall.first);
        if (!is_second(axis)) sum.faces[wide] += links.faces[wide] * merges[axis].face;
      }
    }
    coarse = sum;
  }
};

/// `Faces` is an Out<float> for each axis.
template <class... Faces>
struct FillCoefficients {
  static constexpr int n = sizeof...(Faces);

  float screening;

  YOKE_FUNCTION void operator()(Star<Links, 1> links, Out<float> excess, Faces... faces) const {
    const Links own = links(0);
    float walls = 0;
    float linked = 0;
    YOKE_UNROLL
    for (int axis = 3 - n; axis < 3; ++axis) {
      walls += own.walls[axis];
      linked += own.faces[axis] + along(links, axis, 1).faces[axis];
    }
    // A cell without links holds whole floating regions, whose means the iteration sets exactly.
    excess = walls + linked > 0 ? walls + screening * own.volume : 0;
    int axis = 3 - n;
    ((faces = own.faces[axis++]), ...);
  }
};

template <int N>
struct Randomise {
  bool has_kinds;

  YOKE_FUNCTION void operator()(Index<N> at, std::uint8_t kind, Out<double> u) const {
    std::uint64_t bits = 0;
    YOKE_UNROLL
    for (int round = 0; round < 2 * N; ++round) {
      bits = (bits + static_cast<std::uint64_t>(at[round % N]) + 1) * 0x9e3779b97f4a7c15;
      bits ^= bits >> 31;
    }
    u = has_kinds && kind == known_cell ? 0 : static_cast<double>(bits >> 11) * 0x1p-52 - 1;
  }
};

}  // namespace yoke::detail::solve
