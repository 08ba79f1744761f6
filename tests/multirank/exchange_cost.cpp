// A benchmark of the transports alone: exchange_cost [DEVICE]
//
// One device runs a kernel about as long as a fused pass over an eighth of the reference grid, and after each one
// exchanges two halos with itself. The figure is the time that the exchange adds to a pass.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>
#include <yoke/comm/detail/transport.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::test {
namespace {

constexpr std::size_t halo_bytes = std::size_t{768} << 10;
constexpr std::size_t kernel_bytes = std::size_t{192} << 20;
constexpr int passes = 50;

struct Timing {
  double pass_us;
  double issue_us;
};

/// The median of five runs.
Timing time_passes(const Stream& stream, const BoxCopy& work, const std::function<void(int pass)>& after) {
  std::array<Timing, 5> runs{};
  for (Timing& run : runs) {
    const Stopwatch watch;
    for (int pass = 0; pass < passes; ++pass) {
      copy_by_kernel({&work, 1}, stream);
      after(pass);
    }
    run.issue_us = watch.elapsed().count() * 1e6 / passes;
    stream.sync();
    run.pass_us = watch.elapsed().count() * 1e6 / passes;
  }
  std::ranges::sort(runs, {}, &Timing::pass_us);
  return runs[runs.size() / 2];
}

void measure(detail::Transport& transport, const Stream& stream, const BoxCopy& work, const Timing& alone) {
  std::array<std::unique_ptr<detail::TeamMemory>, 2> fields;
  std::array<std::unique_ptr<detail::Exchange>, 2> exchanges;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i] = transport.allocate(std::array{4 * halo_bytes});
    const auto at = [&](std::size_t part) { return detail::Place{0, fields[i].get(), part * halo_bytes}; };
    exchanges[i] =
        transport.prepare(std::vector<detail::Message>{{at(1), at(3), {halo_bytes}}, {at(2), at(0), {halo_bytes}}});
  }
  const Timing timing = time_passes(stream, work, [&](int pass) {
    exchanges[pass % 2]->send(0, stream);
    exchanges[pass % 2]->receive(0, stream);
  });
  fmt::print("{:+8.1f} {:8.1f}  {}\n", timing.pass_us - alone.pass_us, timing.issue_us, transport.describe());
  std::fflush(stdout);
}

void measure_all(const Device& device) {
  const Team team = make_team({device});
  const Stream stream(device);
  const Buffer memory(device, 2 * kernel_bytes);
  const BoxCopy work{.to = memory.data(), .from = memory.data() + kernel_bytes, .extent = {kernel_bytes}};
  const Timing alone = time_passes(stream, work, [](int) {});
  fmt::print("{}: a pass takes {:.1f} us alone\nadded us  host us\n", device.info().name, alone.pass_us);

  std::vector<std::shared_ptr<detail::Transport>> seen;
  for (const Model& model : models()) {
    for (ModelFlags flags : {ModelFlags{}, model.accepts}) {
      flags.use_mc_red = false;
      if (!team.obstacle(model, flags).empty()) continue;
      const auto transport = team.transport(model, flags);
      if (std::ranges::count(seen, transport) == 0) measure(*seen.emplace_back(transport), stream, work, alone);
    }
  }
}

}  // namespace
}  // namespace yoke::test

int main(int argc, char** argv) { yoke::test::measure_all(yoke::devices(argc > 1 ? argv[1] : "auto").front()); }
