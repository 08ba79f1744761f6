#include <algorithm>

#include <fmt/core.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/core/error.hpp>

#include "bench.hpp"

namespace yoke::bench {
namespace {

Measured summary(std::span<double> samples) {
  std::ranges::sort(samples);
  const double median = samples[samples.size() / 2];
  return {median, (samples.back() - samples.front()) / median};
}

}  // namespace

Measured measure(const std::function<double()>& sample, int count) {
  sample();
  std::vector<double> samples(count);
  std::ranges::generate(samples, sample);
  return summary(samples);
}

Compared measure_beside(const std::function<double()>& sample, const std::function<double()>& baseline, int count) {
  std::vector<double> baselines;
  const Measured value = measure(
      [&] {
        baselines.push_back(baseline());
        return sample();
      },
      count);
  return {value, summary(std::span(baselines).last(count))};
}

Team Context::first_device(int partitions) const {
  const std::string whole = device().label().substr(0, device().label().find('['));
  if (partitions == 1 && device().info().partitions == 1) return make_team({device()});
  if (device().info().modelled_time) throw InputError("this benchmark needs a GPU or the CPU, not a simulated machine");
  return make_team(devices(partitions == 1 ? whole : fmt::format("{}/{}", whole, partitions)));
}

}  // namespace yoke::bench
