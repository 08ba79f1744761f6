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
  bool to_source;  ///< a kernel loads the box, so it is spoiled only while that runs
};

/// Runs `work` as it goes over faulty links. Nothing else may use the damaged sources meanwhile.
void run_damaged(std::span<const Damage> damages, const std::function<void()>& work);

}  // namespace yoke::sim
