#include <cstdlib>
#include <vector>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "core/shared_library.hpp"
#include "runtime/discovery/amd_smi_api.hpp"
#include "runtime/discovery/wiring.hpp"
#include "topology/xgmi.hpp"

namespace yoke::detail {
namespace {

#define YOKE_AMD_SMI(function) library_.get<decltype(amd_smi::function)>(#function)

class AmdSmi {
 public:
  explicit AmdSmi(const std::vector<std::string>& files)
      : library_("AMD SMI", files), shut_down_(YOKE_AMD_SMI(amdsmi_shut_down)) {
    check(YOKE_AMD_SMI(amdsmi_init)(amd_smi::only_gpus), "start");
  }
  AmdSmi(const AmdSmi&) = delete;
  AmdSmi& operator=(const AmdSmi&) = delete;
  ~AmdSmi() { shut_down_(); }

  /// Finds a GPU by its PCI address, because the library's own numbering ignores the variables that hide GPUs.
  [[nodiscard]] amd_smi::Gpu* gpu_at(const std::string& address) const {
    const auto part = [&](std::size_t from_end, std::size_t digits) {
      return std::stoull(address.substr(address.size() - from_end, digits), nullptr, 16);
    };
    const amd_smi::Address packed =
        std::stoull(address, nullptr, 16) << 16 | part(7, 2) << 8 | part(4, 2) << 3 | part(1, 1);
    amd_smi::Gpu* gpu = nullptr;
    check(YOKE_AMD_SMI(amdsmi_get_processor_handle_from_bdf)(packed, &gpu), fmt::format("find the GPU at {}", address));
    return gpu;
  }

  [[nodiscard]] std::optional<Link> direct_link(amd_smi::Gpu* from, amd_smi::Gpu* to) const {
    std::uint64_t hops = 0;
    amd_smi::LinkType type = amd_smi::pcie;
    check(YOKE_AMD_SMI(amdsmi_topo_get_link_type)(from, to, &hops, &type), "read a link's type");
    if (type != amd_smi::xgmi) return std::nullopt;
    std::uint64_t weight = 0;
    check(YOKE_AMD_SMI(amdsmi_topo_get_link_weight)(from, to, &weight), "read a link's weight");
    std::uint64_t least = 0;
    std::uint64_t most = 0;
    if (YOKE_AMD_SMI(amdsmi_get_minmax_bandwidth_between_processors)(from, to, &least, &most) != amd_smi::success)
      least = most = 0;
    return XgmiRoute{static_cast<int>(weight), static_cast<int>(least), static_cast<int>(most)}.direct_link();
  }

 private:
  void check(amd_smi::Status status, std::string_view action) const {
    if (status == amd_smi::success) return;
    const char* text = "an unknown error";
    YOKE_AMD_SMI(amdsmi_status_code_to_string)(status, &text);
    throw Unavailable(fmt::format("AMD SMI failed to {}: {}", action, text));
  }

  SharedLibrary library_;
  decltype(amd_smi::amdsmi_shut_down)* shut_down_;
};

}  // namespace

void add_xgmi_links(Machine& machine, const char* library) {
  const char* const rocm = std::getenv("ROCM_PATH");
  const AmdSmi smi({library, fmt::format("{}/lib/{}", rocm != nullptr ? rocm : "/opt/rocm", library)});
  std::vector<amd_smi::Gpu*> gpus;
  gpus.reserve(machine.size());
  for (int device = 0; device < machine.size(); ++device)
    gpus.push_back(smi.gpu_at(machine.device(device).pci_address));

  Machine wired = machine;
  for (int from = 0; from < machine.size(); ++from) {
    for (int to = 0; to < machine.size(); ++to) {
      if (machine.link(from, to).kind == LinkKind::local) continue;
      if (std::optional<Link> link = smi.direct_link(gpus[from], gpus[to])) {
        link->peer_access = machine.link(from, to).peer_access;
        wired.link(from, to) = *link;
      }
    }
  }
  machine = wired;
}

}  // namespace yoke::detail
