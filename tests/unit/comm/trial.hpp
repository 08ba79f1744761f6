#pragma once

// A seeded random plan, run through a transport for many rounds and compared with plain copies on the host.

#include <cstdint>
#include <string>
#include <vector>

#include <yoke/comm/team.hpp>

namespace yoke::test {

enum class Issue : std::uint8_t { one_thread, thread_per_device, graph };
enum class Omit : std::uint8_t { nothing, open, receive };

struct Trial {
  unsigned seed = 1;
  /// Otherwise two exchanges with symmetric neighbours alternate, without `open`.
  bool opened = true;
  Issue issue = Issue::one_thread;
  int rounds = 6;
  /// The pairs that exchange. Empty for a random choice, with self messages and idle devices.
  std::vector<DevicePair> pairs;
  /// A mistake to make on purpose.
  Omit omit = Omit::nothing;
};

/// Describes the first wrong byte on any of this process's devices, or returns "". All ranks call it.
std::string run_trial(const Team& team, detail::Transport& transport, const Trial& trial);

}  // namespace yoke::test
