#pragma once

#include <cstdint>

// The part of AMD SMI's binary interface that yoke uses. It is the same from ROCm 6 on.
namespace yoke::detail::amd_smi {

using Status = int;
inline constexpr Status success = 0;
inline constexpr std::uint64_t only_gpus = 2;

using LinkType = int;
inline constexpr LinkType pcie = 1;
inline constexpr LinkType xgmi = 2;

struct Gpu;

/// A PCI address. From the lowest bit: 3 bits of function, 5 of device, 8 of bus, and then the domain.
using Address = std::uint64_t;

extern "C" {
Status amdsmi_init(std::uint64_t flags);
Status amdsmi_shut_down();
Status amdsmi_status_code_to_string(Status status, const char** text);
Status amdsmi_get_processor_handle_from_bdf(Address address, Gpu** gpu);
Status amdsmi_topo_get_link_type(Gpu* from, Gpu* to, std::uint64_t* hops, LinkType* type);
Status amdsmi_topo_get_link_weight(Gpu* from, Gpu* to, std::uint64_t* weight);
/// In MB/s: `least` is one lane's, and `most` that of all lanes. Works only for GPUs with a direct link.
Status amdsmi_get_minmax_bandwidth_between_processors(Gpu* from, Gpu* to, std::uint64_t* least, std::uint64_t* most);
}

}  // namespace yoke::detail::amd_smi
