#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include <yoke/stencil.hpp>

#include "stencil/lifted_stages.hpp"

namespace yoke::test {

#ifdef YOKE_GPU_COMPILER
__device__ double gain = 2;
#endif

namespace {

struct MultiplyAndAdd {
  YOKE_FUNCTION void operator()(Window<double, 2> u, Out<double> next) const { next = u(0, -1) * u(0, 1) + u(1, 0); }
};

struct CallLibrary {
  int period = 7;

  YOKE_FUNCTION void operator()(Index<2> at, Star<double, 1> u, Out<double> next) const {
    double value = std::sin(1e6 * u(0, 1)) + std::pow(std::abs(u(-1, 0)), 1.7) + std::exp(static_cast<float>(u(0)));
    while (value > 1 && value < 1e3) value /= 3;
    next = value + static_cast<double>((at[0] + static_cast<int>(9 * u(1, 0))) % period) / 64;
  }
};

struct Subcycle {
  YOKE_FUNCTION void operator()(Star<double, 1> u, Out<double> next) const {
    static constexpr double steps[4] = {0.5, 0.25, 0.4, 0.3};
    const double speed = u(0) != 0 ? 1 : 0;
    int turns = u(0, 1) > u(-1, 0) ? 1 : 0;
    for (double time = 0; time < 1; ++turns) time += speed * steps[turns % 4];
    next = u(0) + 1.0 / turns;
  }
};

/// Its loop ends at a number, and starts at one too unless the data says where.
template <bool ByData>
struct Countdown {
  YOKE_FUNCTION void operator()(Star<double, 1> u, Out<double> next) const {
    double value = u(0, 1);
    for (auto turns = ByData ? static_cast<std::size_t>(u(0)) : 1000; turns > 0; --turns) value = 1 / (2 + value);
    next = value;
  }
};

struct ManyInstructions {
  std::int16_t weights[5] = {-300, 7, 29'000, -1, 512};
  float scale = 0.3F;

  YOKE_FUNCTION void operator()(Index<2> at, Star<double, 1> u, Out<double> next) const {
    static constexpr std::int8_t moves[3][4] = {{1, -2, 92, 0}, {0, 0, 0, 0}, {-128, 34, 5, 127}};
    const auto hash = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(u(0, 1) + u(-1, 0)) >> 20);
    float bins[6] = {};
    for (int digit = 0; digit < 4; ++digit) bins[(hash >> 8 * digit) % 6] += scale * static_cast<float>(digit + 1);
    auto whole = static_cast<std::int16_t>(weights[hash % 5] * moves[hash / 5 % 3][at[1] & 3]);
    switch (hash >> 29) {
      case 0:
        whole = static_cast<std::int16_t>(std::abs(whole) / 7);
        break;
      case 3:
        whole = static_cast<std::int16_t>(std::rotl(hash, 13) >> 17);
        break;
      case 5:
        whole = static_cast<std::int16_t>(((whole > 7) - (whole < 7)) * std::countr_zero(hash) +
                                          std::countl_zero(hash << 5));
        break;
      case 6:
        whole = static_cast<std::int16_t>(std::clamp<int>(whole >> 2, -100, std::popcount(hash)));
        break;
      default:
        whole = static_cast<std::int16_t>(whole % (static_cast<int>(hash & 15) + 1));
    }
    const double ratio = u(1, 0) / std::floor(4 * u(0));
    const double tame = std::isfinite(ratio) ? std::fmin(std::copysign(ratio, -u(0)), 0.75) : std::sqrt(bins[2]);
    next = tame / 8 + whole / 4e4 + bins[hash % 6] / 9 + static_cast<int>(-3 * bins[0]) / 16.0;
  }
};

/// GCC demangles no name of over 1024 characters, which a stage's has with some 14 different shapes. This one is
/// quicker to compile.
template <class Padding = std::make_integer_sequence<int, 250>>
struct LongName {
  YOKE_FUNCTION void operator()(Along<double, 0, 0, 1> u, Out<double> next) const { next = u(1); }
};

struct ReadVariable {
  YOKE_FUNCTION void operator()(Star<double, 1> u, Out<double> next) const {
#ifdef YOKE_GPU_CODE
    next = gain * u(0, 1);
#else
    next = 2 * u(0, 1);
#endif
  }
};

}  // namespace

Action lifted_stage(Lifted which, const Box<2>& box, const Field<double>& u) {
  if (which == Lifted::multiply_and_add) return stage(box, MultiplyAndAdd{}, u, next(u));
  if (which == Lifted::library_calls) return stage(box, CallLibrary{}, u, next(u));
  if (which == Lifted::subcycles) return stage(box, Subcycle{}, u, next(u));
  if (which == Lifted::countdown) return stage(box, Countdown<true>{}, u, next(u));
  if (which == Lifted::counted_loop) return stage(box, Countdown<false>{}, u, next(u));
  if (which == Lifted::many_instructions) return stage(box, ManyInstructions{}, u, next(u));
  if (which == Lifted::long_name) return stage(box, LongName{}, u, next(u));
  return stage(box, ReadVariable{}, u, next(u));
}

}  // namespace yoke::test
