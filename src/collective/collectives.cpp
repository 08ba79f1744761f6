#include <algorithm>

#include <fmt/core.h>

#include <yoke/collective/collectives.hpp>
#include <yoke/comm/detail/transport.hpp>
#include <yoke/core/error.hpp>
#include <yoke/runtime/copy.hpp>

namespace yoke {
namespace {

struct CallersMemory final : detail::TeamMemory {
  explicit CallersMemory(const std::byte* first) : start(const_cast<std::byte*>(first)) {}
  [[nodiscard]] std::byte* data(int /*local*/) const override { return start; }
  std::byte* start;
};

}  // namespace

class Collectives::Impl {
 public:
  Team team;
};

Collectives::Collectives(const Team& team, const CollectiveOptions& /*options*/) : impl_(new Impl{team}) {}
Collectives::Collectives(Collectives&&) noexcept = default;
Collectives& Collectives::operator=(Collectives&&) noexcept = default;
Collectives::~Collectives() = default;

Buffer Collectives::allocate(int local, std::size_t bytes) const { return {impl_->team.local_devices()[local], bytes}; }

PairCounts Collectives::share_counts(std::span<const std::vector<std::size_t>> local_counts) const {
  const Team& team = impl_->team;
  std::vector<std::size_t> all;
  for (const auto& row : local_counts) all.insert(all.end(), row.begin(), row.end());
  team.processes().collectively("sharing counts", [&] { all = team.processes().all_gather_values<std::size_t>(all); });
  PairCounts counts(team.size());
  for (int i = 0; i < team.size() * team.size(); ++i) counts(i / team.size(), i % team.size()) = all.at(i);
  return counts;
}

void Collectives::all_to_all_bytes(const Endpoints<std::byte>& endpoints, const PairCounts& bytes) {
  const Team& team = impl_->team;
  team.processes().collectively("an all-to-all", [&] {
    team.processes().agree([&] {
      for (int device = team.first_local(); const auto& endpoint : endpoints) {
        if (bytes.sent_by(device) > endpoint.send.size() || bytes.received_by(device) > endpoint.receive.size()) {
          throw InputError(fmt::format("the counts of device {} overflow its arrays", device));
        }
        ++device;
      }
    });
    const CallersMemory source(endpoints[0].send.data());
    const CallersMemory target(endpoints[0].receive.data());
    std::vector<detail::Message> messages;
    std::vector<std::size_t> filled(team.size());
    for (int from = 0; from < team.size(); ++from) {
      std::size_t taken = 0;
      for (int to = 0; to < team.size(); ++to) {
        messages.push_back({{from, &source, taken}, {to, &target, filled[to]}, {bytes(from, to)}});
        taken += bytes(from, to);
        filled[to] += bytes(from, to);
      }
    }
    if (team.processes().size() > 1) {
      const auto exchange = team.transport(team.choose_model("auto"), {})->prepare(messages);
      exchange->send(0, endpoints[0].stream);
      exchange->receive(0, endpoints[0].stream);
      return endpoints[0].stream.sync();
    }
    const auto join = [&] {
      std::vector<Event> events;
      for (const auto& endpoint : endpoints) events.push_back(endpoint.stream.record());
      for (const auto& endpoint : endpoints) endpoint.stream.wait(Event::combine(events));
    };
    join();
    for (const auto& [from, to, extent] : messages) {
      copy(endpoints[to.device].receive.data() + to.offset, endpoints[from.device].send.data() + from.offset,
           extent.bytes(), endpoints[from.device].stream);
    }
    join();
  });
}

}  // namespace yoke
