#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include <yoke/core/function.hpp>
#include <yoke/montecarlo/fast_math.hpp>

namespace yoke {
namespace detail {

/// A quad is four consecutive paths: quad n is paths 4n to 4n + 3. They use the same Philox counters, and each takes
/// one of the four output words. A kernel runs them side by side, so the compiler merges their four calls of the
/// generator into one.
struct Quad {
  std::uint32_t low;
  std::uint32_t high;
};

struct Product {
  std::uint32_t high;
  std::uint32_t low;
};

YOKE_FUNCTION Product multiply(std::uint32_t a, std::uint32_t b) {
#ifdef YOKE_GPU_CODE
  return {__umulhi(a, b), a * b};  // one instruction; the form below costs another
#else
  return {static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32), a * b};
#endif
}

}  // namespace detail

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw: 128 random bits for each counter. The key's word 0 is its low half.
YOKE_FUNCTION std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key) {
  auto [a, b, c, d] = counter;
  YOKE_UNROLL
  for (std::uint32_t round = 0; round < 10; ++round) {
    const detail::Product first = detail::multiply(0xd2511f53, a);
    const detail::Product second = detail::multiply(0xcd9e8d57, c);
    a = second.high ^ b ^ (static_cast<std::uint32_t>(key) + round * 0x9e3779b9);
    b = second.low;
    c = first.high ^ d ^ (static_cast<std::uint32_t>(key >> 32) + round * 0xbb67ae85);
    d = first.low;
  }
  return {a, b, c, d};
}

/// The random numbers of one path in one step. They depend on nothing but the seed, the path, the step and how many
/// were drawn before.
class Random {
 public:
  /// Replays a path anywhere, such as in a debugger.
  YOKE_FUNCTION Random(std::uint64_t seed, std::int64_t path, int step = 0)
      : Random(seed, {static_cast<std::uint32_t>(path >> 2), static_cast<std::uint32_t>(path >> 34)},
               static_cast<int>(path & 3), step) {}
  YOKE_FUNCTION Random(std::uint64_t seed, detail::Quad quad, int member, int step)
      : seed_(seed), quad_(quad), member_(member), step_(step) {}

  [[nodiscard]] YOKE_FUNCTION std::int64_t path() const {
    return std::int64_t{quad_.high} << 34 | std::int64_t{quad_.low} << 2 | member_;
  }
  [[nodiscard]] YOKE_FUNCTION int step() const { return step_; }

  YOKE_FUNCTION std::uint32_t bits() { return next_words(0)[member_]; }

  /// Above 0 and below 1, in steps of 2^-23.
  YOKE_FUNCTION float uniform() { return std::fma(static_cast<float>(bits() >> 9), 0x1p-23F, 0x1p-24F); }

  /// A standard normal, by Box and Muller's method. Its magnitude is below 6.8.
  YOKE_FUNCTION float normal() {
    // Two paths of a quad share two words here. The flag bit gives normals their own counters, so that a path that
    // calls `bits` while its neighbour calls `normal` does not get the same words.
    const auto words = next_words(1U << 31);
    const float unit = std::fma(static_cast<float>(words[member_ & 2]), 0x1p-32F, 0x1p-33F);
    // A GPU's logarithm may have the wrong sign next to 1.
    const float radius = fast::sqrt(2 * std::numbers::ln2_v<float> * std::fabs(fast::log2(unit)));
    const auto turn = static_cast<float>(static_cast<std::int32_t>(words[member_ | 1]));
    const fast::SinCos direction = fast::sincos(turn * (std::numbers::pi_v<float> * 0x1p-31F));
    return radius * (member_ % 2 == 0 ? direction.cos : direction.sin);
  }

 private:
  YOKE_FUNCTION std::array<std::uint32_t, 4> next_words(std::uint32_t kind) {
    // The low word of the quad, which changes most often, goes in word 1. Philox does not multiply that word in its
    // first round, so the compiler can hoist the most work out of the loop.
    return philox({quad_.high, quad_.low, draws_++ | kind, static_cast<std::uint32_t>(step_)}, seed_);
  }

  std::uint64_t seed_;
  detail::Quad quad_;
  int member_;
  int step_;
  std::uint32_t draws_ = 0;
};

}  // namespace yoke
