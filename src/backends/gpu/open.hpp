#pragma once

// The back end for CUDA and HIP. A build has at most one of the two. What is specific to each is in cuda/ and hip/.

#include <memory>
#include <string_view>

#include "runtime/backend.hpp"

namespace yoke::gpu {

/// "cuda" or "hip"; empty if this build has neither.
std::string_view built_backend();

/// The visible GPUs, none of which is initialised before its first use. Throws Unavailable, with the cause, if there
/// are none.
std::shared_ptr<detail::Backend> open();

}  // namespace yoke::gpu
