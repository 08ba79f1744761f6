#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include <yoke/core/deadline.hpp>
#include <yoke/montecarlo.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

#include "bench.hpp"
#include "plain.hpp"

namespace yoke::bench {
namespace {

struct Call : PlainCall {
  YOKE_FUNCTION float operator()(Random& random) const {
    constexpr float log2e = std::numbers::log2e_v<float>;
    const float growth = fast::exp2(std::fma(log2e * deviation, random.normal(), log2e * drift));
    return fast::max(std::fma(spot, growth, -strike), 0);
  }
};

/// Drawn from the ranges of NVIDIA's MonteCarloMultiGPU.
std::vector<Call> random_calls(int count) {
  constexpr float rate = 0.06F;
  constexpr float volatility = 0.1F;
  std::mt19937 engine(1);
  const auto between = [&](float low, float high) { return std::uniform_real_distribution(low, high)(engine); };
  std::vector<Call> calls(count);
  for (Call& call : calls) {
    const float years = between(1, 5);
    const float discount = std::exp(-rate * years);
    call = {{discount * between(5, 50), discount * between(10, 25), (rate - volatility * volatility / 2) * years,
             volatility * std::sqrt(years)}};
  }
  return calls;
}

/// Samples give 10^9 paths a second, from the launch until the host has every price and its error.
struct Timed {
  double operator()() {
    const Stopwatch watch;
    batch.restart(++seed).run(paths);
    for (int call = 0; call < batch.problems(); ++call) {
      const Estimate estimate = batch.estimate(call);
      prices[call] = estimate.mean();
      errors[call] = estimate.standard_error();
    }
    return 1e-9 * paths * batch.problems() / watch.elapsed().count();
  }

  MonteCarlo batch;
  int paths;
  std::uint64_t seed = 0;
  std::vector<double> prices = std::vector<double>(batch.problems());
  std::vector<double> errors = prices;
};

}  // namespace

void bench_montecarlo(const Context& context) {
  const int count = context.quick ? 8 : context.on_gpu() ? 8192 : 128;
  const int paths = context.quick ? 16384 : 262144;
  const int samples = context.on_gpu() ? 21 : 3;
  const std::vector<Call> calls = random_calls(count);
  const std::string name = std::to_string(count) + " calls x " + std::to_string(paths) + " paths";

  const Team team = context.first_device();
  const Device& device = team.local_devices().front();
  const Buffer inputs(device, count * sizeof(Call));
  const Buffer outputs(device, 2 * sizeof(double) * count);
  const Stream stream(device);
  copy(inputs.data(), calls.data(), inputs.size_bytes(), stream);
  stream.sync();
  std::vector<double> sums(2 * calls.size());
  const auto plain = [&] {
    const PlainKernels& kernels = context.on_gpu() ? plain_gpu_kernels() : plain_cpu_kernels();
    const Stopwatch watch;
    kernels.price_calls({inputs.data<PlainCall>(), count, paths, outputs.data<double>()}, stream);
    copy(sums.data(), outputs.data(), outputs.size_bytes(), stream);
    stream.sync();
    return 1e-9 * paths * count / watch.elapsed().count();
  };

  Timed whole{monte_carlo(team, calls), paths};
  const Compared alone = measure_beside(std::ref(whole), plain, samples);
  for (int call = 0; call < count; ++call) {
    if (std::abs(whole.prices[call] - sums[2 * call] / paths) <= 10 * whole.errors[call] + 1e-3) continue;
    throw Error("the baseline disagrees on the price of call " + std::to_string(call));
  }
  const char* baseline = !context.on_gpu()                                         ? "OpenMP and <random>"
                         : context.device().info().libraries == GpuLibraries::cuda ? "a plain cuRAND kernel"
                                                                                   : "a plain kernel";
  context.report({name, alone.value, "Gpath/s", {{baseline, alone.baseline.median}}});

  Timed split{monte_carlo(context.first_device(4), calls), paths};
  const Compared parts = measure_beside(std::ref(split), std::ref(whole), samples);
  context.report({name + ", on 4 partitions", parts.value, "Gpath/s", {{"the whole device", parts.baseline.median}}});
}

}  // namespace yoke::bench
