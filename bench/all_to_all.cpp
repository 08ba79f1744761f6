#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/diagnose/collective_trial.hpp>
#include <yoke/runtime/copy.hpp>

#include "bench.hpp"

namespace yoke::bench {
namespace {

constexpr int partitions = 4;
constexpr int repeats = 11;

/// In GB/s, timed by the host as the all-to-all is.
double copy_rate(const Device& device, std::size_t bytes) {
  const Buffer from(device, bytes);
  const Buffer to(device, bytes);
  const Stream stream(device);
  fill_bytes(from.data(), std::byte{1}, bytes, stream);
  const auto sample = [&] {
    const Stopwatch watch;
    copy(to.data(), from.data(), bytes, stream);
    stream.sync();
    return static_cast<double>(bytes) / watch.elapsed().count() / 1e9;
  };
  return measure(sample, repeats).median;
}

}  // namespace

void bench_all_to_all(const Context& context) {
  const std::size_t bytes = std::size_t{1} << (context.quick ? 18 : 30);
  const Baseline copying{"one copy", copy_rate(context.first_device().local_devices().front(), bytes)};
  const Team team = context.first_device(partitions);
  for (const bool even : {true, false}) {
    CollectiveTrial trial{.kind = CollectiveKind::all_to_all, .bytes = bytes / partitions, .repeats = repeats};
    if (!even) trial.uneven_seed = 1;
    const CollectiveOutcome outcome = try_collective(team, trial);
    if (!outcome.fault.empty()) throw DeviceError(outcome.fault);
    context.report({fmt::format("{} in all, {} counts", format_bytes(outcome.bytes), even ? "equal" : "uneven"),
                    {static_cast<double>(outcome.bytes) / outcome.median().count() / 1e9,
                     (outcome.times.back() - outcome.times.front()) / outcome.median()},
                    "GB/s",
                    {copying}});
  }
}

}  // namespace yoke::bench
