#pragma once

#include <functional>
#include <span>

#include <yoke/runtime/sim_options.hpp>

#include "backends/sim/region.hpp"

namespace yoke::sim {

/// What a faulty link does to one box of some work.
struct Damage {
  LinkFault fault;
  Region region;
  /// True if a kernel loads the box. It is then corrupted only while that kernel runs, and restored afterwards.
  bool to_source;
};

/// Runs `work`, and applies the damage that faulty links would do. Nothing else may use the damaged sources meanwhile.
void run_damaged(std::span<const Damage> damages, const std::function<void()>& work);

}  // namespace yoke::sim
