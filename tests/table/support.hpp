#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/table.hpp>

#include "conformance/support.hpp"

namespace yoke::test {

inline bool has_gpu() { return !backends().front().devices.empty(); }

inline Team simulated(int count, std::size_t memory_bytes = 0) {
  return make_team(Simulation(Machine::on_switch(count, 18), {.memory_bytes = memory_bytes}).devices());
}

/// What this rank gives of an array that all ranks know.
template <class T>
std::span<T> share(const Team& team, std::vector<T>& all) {
  const std::size_t rank = team.processes().rank();
  const std::size_t ranks = team.processes().size();
  return {all.data() + all.size() * rank / ranks, all.data() + all.size() * (rank + 1) / ranks};
}

/// Fills in the other ranks' shares.
template <class T>
void complete(const Team& team, std::vector<T>& all) {
  const auto mine = std::as_bytes(share(team, all));
  auto* out = reinterpret_cast<char*>(all.data());
  for (const std::string& part :
       team.processes().all_gather_text({reinterpret_cast<const char*>(mine.data()), mine.size()})) {
    out = std::ranges::copy(part, out).out;
  }
}

/// A copy of an array, dealt unevenly to the local devices.
template <class T>
struct OnDevices {
  OnDevices(const Team& team, std::span<T> from) : host(from) {
    const std::size_t devices = team.local_devices().size();
    for (std::size_t i = 0, first = 0; i < devices; ++i) {
      const std::size_t count = i + 1 == devices ? host.size() - first : i == 1 ? 0 : (host.size() - first) / 2;
      streams.emplace_back(team.local_devices()[i]);
      parts.emplace_back(buffers.emplace_back(team.local_devices()[i], count * sizeof(T)).template data<T>(), count);
      copy(parts[i].data(), host.data() + first, count * sizeof(T), streams[i]);
      streams[i].sync();
      first += count;
    }
  }

  void download() const {
    for (std::size_t i = 0, first = 0; i < parts.size(); first += parts[i++].size()) {
      copy(host.data() + first, parts[i].data(), parts[i].size_bytes(), streams[i]);
      streams[i].sync();
    }
  }

  std::span<T> host;
  std::vector<Stream> streams;
  std::vector<Buffer> buffers;
  std::vector<std::span<T>> parts;
};

}  // namespace yoke::test
