#pragma once

// Options as path functors, under geometric Brownian motion, which is stepped exactly. Amounts are discounted, and
// logarithms are to base 2, which is what a GPU computes.

#include <array>

#include <yoke/montecarlo/random.hpp>

namespace yoke::apps {

/// The change in the logarithm of the price over one step.
struct Motion {
  float drift;
  float deviation;

  YOKE_FUNCTION float operator()(Random& random) const { return std::fma(deviation, random.normal(), drift); }
};

/// A put has both amounts negated.
struct Payoff {
  float spot;
  float strike;

  /// `growth` is the price as a multiple of today's. NaN passes through.
  YOKE_FUNCTION float operator()(float growth) const { return fast::max(std::fma(spot, growth, -strike), 0); }
};

struct EuropeanPath {
  Motion motion;
  Payoff payoff;

  YOKE_FUNCTION float operator()(Random& random) const { return payoff(fast::exp2(motion(random))); }
};

/// Gives the payoffs on the arithmetic and on the geometric mean of the prices after each step.
struct AsianPath {
  struct State {
    float log;
    float sum;
    float sum_of_logs;
  };

  Motion motion;
  Payoff payoff;
  int steps;

  [[nodiscard]] YOKE_FUNCTION State start() const { return {0, 0, 0}; }

  YOKE_FUNCTION void step(State& state, Random& random) const {
    state.log += motion(random);
    state.sum += fast::exp2(state.log);
    state.sum_of_logs += state.log;
  }

  [[nodiscard]] YOKE_FUNCTION std::array<float, 2> finish(const State& state) const {
    const auto count = static_cast<float>(steps);
    return {payoff(state.sum / count), payoff(fast::exp2(state.sum_of_logs / count))};
  }
};

/// The barrier is watched continuously. Between two steps that end at distances a and b on its safe side, a Brownian
/// bridge crosses it with probability exp(-2 a b / variance), and the payoff is weighted by the chance that none did.
struct BarrierPath {
  struct State {
    float log;
    float survival;
  };

  Motion motion;
  Payoff payoff;
  int steps;
  float barrier;   ///< as a logarithm of growth
  float side;      ///< 1 if the safe side is above the barrier, and else -1
  float crossing;  ///< this times a b is the base-2 logarithm of the crossing probability
  bool knocks_in;

  [[nodiscard]] YOKE_FUNCTION State start() const { return {0, 1}; }

  YOKE_FUNCTION void step(State& state, Random& random) const {
    const float before = distance(state.log);
    state.log += motion(random);
    state.survival *= 1 - fast::exp2(crossing * before * distance(state.log));
  }

  [[nodiscard]] YOKE_FUNCTION float finish(const State& state) const {
    return payoff(fast::exp2(state.log)) * (knocks_in ? 1 - state.survival : state.survival);
  }

  /// Zero past the barrier, which makes the crossing certain.
  [[nodiscard]] YOKE_FUNCTION float distance(float log) const { return fast::max(side * (log - barrier), 0); }
};

}  // namespace yoke::apps
