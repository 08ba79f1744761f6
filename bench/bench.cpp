#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>

#include "bench.hpp"

namespace yoke::bench {

std::span<const Benchmark> benchmarks() {
  static constexpr auto table = std::to_array<Benchmark>({
      {"jacobi", "1000 sweeps, with every sweep's norm", bench_jacobi},
  });
  return table;
}

Measured measure(const std::function<double()>& sample, int count) {
  sample();
  std::vector<double> samples(count);
  std::ranges::generate(samples, sample);
  std::ranges::sort(samples);
  const double median = samples[count / 2];
  return {median, (samples.back() - samples.front()) / median};
}

Team Context::first_device(int partitions) const {
  const std::string whole = device().label().substr(0, device().label().find('['));
  if (partitions == 1 && device().info().partitions == 1) return make_team({device()});
  return make_team(devices(partitions == 1 ? whole : fmt::format("{}/{}", whole, partitions)));
}

}  // namespace yoke::bench
