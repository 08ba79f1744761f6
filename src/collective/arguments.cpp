#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "collective/arguments.hpp"
#include "collective/overlap.hpp"

namespace yoke::detail {
namespace {

void check_endpoint(const Endpoint<std::byte>& endpoint, const Device& device, const ArrayUse& use,
                    const std::string& subject) {
  const auto& [send, receive, stream] = endpoint;
  if (stream.device() != device) {
    throw InputError(
        fmt::format("{} is {}, but its stream is of {}", subject, device.label(), stream.device().label()));
  }
  const auto check_fits = [&](const char* verb, std::size_t bytes, std::span<const std::byte> array) {
    const std::size_t room = array.data() == nullptr ? 0 : array.size();
    if (bytes <= room) return;
    throw InputError(fmt::format("{0} would {1} {2} bytes, but its `{1}` array holds {3}", subject, verb, bytes, room));
  };
  check_fits("send", use.send_bytes, send);
  check_fits("receive", use.receive_bytes, receive);
  const bool in_place = use.may_coincide && send.data() == receive.data();
  if (!in_place && overlap(send.data(), use.send_bytes, receive.data(), use.receive_bytes)) {
    throw InputError(fmt::format("{} has `send` and `receive` arrays that overlap", subject));
  }
}

}  // namespace

void check_arguments(const Team& team, std::string_view operation, const Endpoints<std::byte>& endpoints,
                     std::span<const std::size_t> settings, const std::function<ArrayUse(int device)>& use) {
  ProcessGroup& group = team.processes();
  const std::span<const Device> devices = team.local_devices();
  group.agree([&] {
    if (endpoints.size() != devices.size()) {
      throw InputError(fmt::format("{} needs an endpoint for each of this process's {} devices, not {}", operation,
                                   devices.size(), endpoints.size()));
    }
    for (int local = 0; local < std::ssize(devices); ++local) {
      const int device = team.first_local() + local;
      check_endpoint(endpoints[local], devices[local], use(device), fmt::format("in {}, device {}", operation, device));
    }
  });
  if (group.size() == 1) return;

  // Ranks that disagree would wait for each other's messages, or cut them short.
  const std::size_t digest =
      std::hash<std::string_view>{}({reinterpret_cast<const char*>(settings.data()), settings.size_bytes()});
  const std::vector<std::size_t> digests = group.all_gather_values<std::size_t>({&digest, 1});
  const auto other = std::ranges::find_if(digests, [&](std::size_t each) { return each != digests.front(); });
  if (other == digests.end()) return;
  throw InputError(fmt::format("ranks 0 and {} gave {} different counts, roots or options; all must give the same",
                               other - digests.begin(), operation));
}

}  // namespace yoke::detail
