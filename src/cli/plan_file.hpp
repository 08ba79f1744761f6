#pragma once

// What `yoke plan` and `yoke collective` share.

#include <optional>
#include <string>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/plan/collective_plan.hpp>

#include "arguments.hpp"

namespace yoke::cli {

inline void add_root_option(CLI::App& command, std::optional<int>& root) {
  command.add_option("--root", root, "The device that scatters, gathers or broadcasts; the plan's, or 0, unless given")
      ->transform(whole_number(0, Machine::max_devices - 1))
      ->type_name("N");
}

/// Reads a plan, and refuses one for another collective, root or machine.
inline CollectivePlan read_plan_for(const std::string& path, CollectiveKind kind, std::optional<int> root,
                                    const Machine* machine) {
  CollectivePlan plan = read_plan(path);
  try {
    if (plan.kind != kind)
      throw InputError(fmt::format("the plan is for {}, not {}", to_string(plan.kind), to_string(kind)));
    if (kind != CollectiveKind::all_to_all && root.value_or(plan.root) != plan.root) {
      throw InputError(fmt::format("the plan's root is {}, but --root is {}", plan.root, *root));
    }
    if (machine != nullptr) validate(plan, *machine);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
  return plan;
}

}  // namespace yoke::cli
