#include <yoke/core/error.hpp>

#include "backends/gpu/open.hpp"

namespace yoke::gpu {

std::string_view built_backend() { return ""; }

std::shared_ptr<detail::Backend> open() { throw Unavailable("this build has neither a cuda nor a hip back end"); }

}  // namespace yoke::gpu
