#include <algorithm>
#include <cmath>
#include <vector>

#include <yoke/core/error.hpp>
#include <yoke/diagnose/bandwidth.hpp>

#include "comm/checked_transfer.hpp"

namespace yoke {
namespace {

using detail::CheckedTransfer;
using Transfers = std::vector<CheckedTransfer*>;

constexpr Seconds shortest_timing{2e-3};

/// The time from a common start until each of these transfers, running side by side, was done `batch` times.
Seconds time_batch(const Transfers& transfers, int batch) {
  const Stream& clock = transfers.front()->stream();
  const auto issue = [&] {
    for (const CheckedTransfer* transfer : transfers) transfer->issue();
  };
  const auto join = [&] {
    for (const CheckedTransfer* other : std::span(transfers).subspan(1)) clock.wait(other->stream().record());
  };
  const Event start(clock.device(), Event::Timing::on);
  const Event end(clock.device(), Event::Timing::on);
  if (batch > 1) issue();  // untimed: with short transfers, the host needs a head start on the device
  join();
  clock.record(start);
  for (const CheckedTransfer* other : std::span(transfers).subspan(1)) other->stream().wait(start);
  for (int repeat = 0; repeat < batch; ++repeat) issue();
  join();
  clock.record(end);
  for (const CheckedTransfer* transfer : transfers) transfer->finish();
  return end.since(start);
}

/// The median seconds for one transfer. Empty if the data was damaged, in which case `verdict` says how.
std::optional<double> time_verified(const Transfers& transfers, const BandwidthOptions& options, LinkVerdict& verdict) {
  for (CheckedTransfer* transfer : transfers) transfer->arm(options.bytes);
  int batch = 1;
  if (options.max_batch > 1) {
    time_batch(transfers, 1);  // the first use of a path may load a kernel or allocate
    const double to_fill = std::ceil(shortest_timing / std::max(time_batch(transfers, 1), Seconds(1e-9)));
    batch = std::min(static_cast<int>(to_fill), options.max_batch);
  }
  std::vector<double> seconds(options.rounds);
  for (double& round : seconds) round = time_batch(transfers, batch).count() / batch;
  for (const CheckedTransfer* transfer : transfers) {
    if (LinkVerdict found = transfer->verify(); found.state == LinkState::corrupt) {
      verdict = std::move(found);
      return std::nullopt;
    }
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

LinkSpeed measure(detail::TransferRig& rig, const BandwidthOptions& options, detail::Endpoint& from,
                  detail::Endpoint& to, Mechanism mechanism, Route route) {
  if (rig.abandoned()) throw Timeout("an earlier transfer of this bandwidth meter is still stuck");
  const LinkState wanted = route == Route::direct ? LinkState::direct : LinkState::staged;
  const auto gigabytes = static_cast<double>(options.bytes) / 1e9;

  CheckedTransfer forth(rig, from, to, mechanism, route);
  LinkSpeed speed{.verdict = forth.expected()};
  if (speed.verdict.state != wanted) return speed;
  if (const auto seconds = time_verified({&forth}, options, speed.verdict)) speed.gb_per_second = gigabytes / *seconds;

  const BandwidthOptions tiny{sizeof(std::uint64_t), options.rounds, options.max_batch};
  if (speed.verdict.state == wanted) {
    if (const auto seconds = time_verified({&forth}, tiny, speed.verdict)) speed.latency_microseconds = 1e6 * *seconds;
  }
  if (speed.verdict.state == wanted && &from != &to) {
    CheckedTransfer back(rig, to, from, mechanism, route);
    // Test the reverse direction alone first, so that a fault or hang in it is not blamed on this direction.
    if (back.expected().state == wanted && back.check().state == wanted) {
      const auto seconds = time_verified({&forth, &back}, options, speed.verdict);
      if (seconds) speed.both_ways_gb_per_second = 2 * gigabytes / *seconds;
      if (!seconds) speed.verdict.detail += ", with both directions running";
    }
  }
  return speed.verdict.state == wanted ? speed : LinkSpeed{.verdict = speed.verdict};
}

}  // namespace

BandwidthMeter::BandwidthMeter(const BandwidthOptions& options)
    : options_(options), rig_(std::make_shared<detail::TransferRig>(options.bytes)) {
  if (options.rounds < 1 || options.max_batch < 1)
    throw InputError("a bandwidth needs at least one round of one transfer");
  options_.bytes = rig_->bytes();
}

LinkSpeed BandwidthMeter::direct(const Device& from, const Device& to, Mechanism mechanism) {
  return measure(*rig_, options_, rig_->endpoint(from), rig_->endpoint(to), mechanism, Route::direct);
}

LinkSpeed BandwidthMeter::staged(const Device& from, const Device& to) {
  return measure(*rig_, options_, rig_->endpoint(from), rig_->endpoint(to), Mechanism::copy, Route::staged);
}

LinkSpeed BandwidthMeter::from_host(const Device& device) {
  return measure(*rig_, options_, rig_->endpoint(device, MemoryKind::pinned), rig_->endpoint(device), Mechanism::copy,
                 Route::direct);
}

LinkSpeed BandwidthMeter::to_host(const Device& device) {
  return measure(*rig_, options_, rig_->endpoint(device), rig_->endpoint(device, MemoryKind::pinned), Mechanism::copy,
                 Route::direct);
}

}  // namespace yoke
