#include <algorithm>

#include <fmt/format.h>

#include <yoke/assembly/team.hpp>
#include <yoke/core/error.hpp>
#include <yoke/io/same_files.hpp>

#include "arguments.hpp"
#include "ranks.hpp"

namespace yoke::cli {
namespace {

std::string arguments_but_devices() {
  std::vector<std::string> kept;
  const std::vector<std::string>& all = given_arguments();
  for (std::size_t position = 0; position < all.size(); ++position) {
    if (all[position] == "--devices") {
      ++position;
    } else if (!all[position].starts_with("--devices=")) {
      kept.push_back(all[position]);
    }
  }
  return fmt::format("{}", fmt::join(kept, " "));
}

}  // namespace

Team join_ranks(const std::string& devices, const std::vector<std::string>& inputs) {
  Team team = all_devices(devices);
  const std::vector<std::string> given = team.processes().all_gather_text(arguments_but_devices());
  const auto other = std::ranges::find_if(given, [&](const std::string& line) { return line != given.front(); });
  if (other != given.end()) {
    throw InputError(
        fmt::format("all ranks share one job, but rank 0 was given '{}' and rank {} '{}'; to run each process by "
                    "itself, set YOKE_ALONE=1",
                    given.front(), other - given.begin(), *other));
  }
  require_same_files(team.processes(), inputs);
  return team;
}

}  // namespace yoke::cli
