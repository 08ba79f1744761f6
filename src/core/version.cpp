#include <yoke/core/version.hpp>

namespace yoke {

std::string_view version() { return YOKE_VERSION; }

}  // namespace yoke
