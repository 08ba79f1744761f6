#pragma once

#include <string>
#include <string_view>

#include <yoke/topology/machine.hpp>

namespace yoke {

/// The link's name in nvidia-smi's style: "NV2", "XGMI", "PHB".
std::string short_name(const Link& link);

/// One line on the wiring, such as "8 devices; NVLink joins 16 of 28 pairs directly, with 24 lanes in all".
std::string summarize(const Machine& machine);

/// The devices, the links and a legend, for a terminal.
std::string to_table(const Machine& machine);

/// A figure: the devices with their fabric above and their PCIe tree below, beside the matrix of links.
std::string to_svg(const Machine& machine, std::string_view title);

}  // namespace yoke
