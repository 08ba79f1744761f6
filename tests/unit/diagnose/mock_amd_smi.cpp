// AMD SMI for two MI250X, whose four dies are at 0000:<bus>:00.0, and for one card on PCIe. The dies of a card have
// four lanes between them, die 1 has one to die 2, and the rest of their routes take several hops.

#include <algorithm>
#include <array>
#include <cstdlib>

#include "runtime/discovery/amd_smi_api.hpp"

namespace yoke::detail::amd_smi {

struct Gpu {
  std::uint64_t bus;
};

namespace {

constexpr Status not_supported = 2;
constexpr Status not_found = 31;
std::array<Gpu, 5> gpus{{{0x03}, {0x04}, {0x07}, {0x10}, {0x8a}}};

}  // namespace

Status amdsmi_init(std::uint64_t flags) { return flags == only_gpus ? success : not_supported; }
Status amdsmi_shut_down() { return success; }

Status amdsmi_status_code_to_string(Status status, const char** text) {
  *text = status == not_found ? "not found" : "not supported";
  return success;
}

Status amdsmi_get_processor_handle_from_bdf(Address address, Gpu** gpu) {
  *gpu = std::ranges::find_if(gpus, [&](const Gpu& each) { return each.bus << 8 == address; });
  return *gpu != gpus.end() ? success : not_found;
}

Status amdsmi_topo_get_link_type(Gpu* from, Gpu* to, std::uint64_t* hops, LinkType* type) {
  *type = from == &gpus.back() || to == &gpus.back() ? pcie : xgmi;
  *hops = *type == xgmi ? 1 : 3;  // however many GPUs the route passes
  return success;
}

Status amdsmi_topo_get_link_weight(Gpu* from, Gpu* to, std::uint64_t* weight) {
  *weight = 15 * std::abs(to - from);
  return success;
}

Status amdsmi_get_minmax_bandwidth_between_processors(Gpu* from, Gpu* to, std::uint64_t* least, std::uint64_t* most) {
  if (std::abs(to - from) != 1) return not_supported;
  *least = 50'000;
  *most = std::min(from, to) == &gpus[1] ? 50'000 : 200'000;
  return success;
}

}  // namespace yoke::detail::amd_smi
