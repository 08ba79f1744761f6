#include <cstdlib>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/assembly/launch.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "link_report.hpp"

namespace yoke::cli {

bool is_first_rank() {
  const int rank = launched_rank();
  if (rank == 1) notice("only rank 0 runs this command; to have each run it on its own host, set YOKE_ALONE=1");
  setenv("YOKE_ALONE", "1", 1);  // so that not even a failure waits for the others
  return rank == 0;
}

void print_devices(std::span<const Device> devices) {
  for (std::size_t index = 0; index < devices.size(); ++index) {
    fmt::print("{:>7}  {}  {}\n", index, devices[index].label(), devices[index].info().name);
  }
}

void print_matrix(std::string_view title, int devices, const std::function<std::string(int, int)>& cell) {
  fmt::print("\n{}\nfrom\\to", title);
  for (int to = 0; to < devices; ++to) fmt::print("{:>9}", to);
  for (int from = 0; from < devices; ++from) {
    fmt::print("\n{:>7}", from);
    for (int to = 0; to < devices; ++to) fmt::print("{:>9}", cell(from, to));
  }
  fmt::print("\n");
}

Json verdict_json(const LinkVerdict& verdict) {
  Json object{{"state", to_string(verdict.state)}};
  if (!verdict.detail.empty()) object["detail"] = verdict.detail;
  return object;
}

void Faults::note(std::string_view from, std::string_view to, std::string_view how, const LinkVerdict& verdict) {
  if (verdict.state != LinkState::corrupt) return;
  lines_.push_back(fmt::format("{} from {} to {}: {}", how, from, to, verdict.detail));
}

void Faults::print() const {
  if (!empty()) fmt::print("\n");
  for (const std::string& line : lines_) fmt::print("CORRUPT {}\n", line);
}

void Faults::throw_if_any() const {
  if (empty()) return;
  throw DeviceError(fmt::format("corrupt {}{}; if the link is PCIe, check the ACS and IOMMU settings", lines_.front(),
                                lines_.size() > 1 ? fmt::format(" (and {} more)", lines_.size() - 1) : ""));
}

}  // namespace yoke::cli
