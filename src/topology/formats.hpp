#pragma once

#include <string>
#include <string_view>

#include <yoke/topology/machine.hpp>

#include "topology/paste.hpp"

// The readers behind `parse_machine`, which adds the file's name to their errors.
namespace yoke::detail {

inline constexpr int max_link_lanes = 1024;

Machine parse_machine_json(std::string_view text);
Machine parse_nvidia_smi(const Paste& paste);
bool is_rocm_smi(const Paste& paste);
Machine parse_rocm_smi(const Paste& paste);

/// A file's contents. Reading stops soon after `limit` bytes, so a longer result means that the file is too long.
std::string read_text(const std::string& path, std::size_t limit);

/// Replaces bytes that are not UTF-8, which a file name may have.
std::string valid_utf8(std::string_view text);

}  // namespace yoke::detail
