#pragma once

#include <string_view>

namespace yoke {

/// The library's release, as "major.minor.patch".
std::string_view version();

}  // namespace yoke
