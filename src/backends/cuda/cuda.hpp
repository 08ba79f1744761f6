#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace yoke::cuda {

/// The visible GPUs, none of which is initialised before its first use. Throws Unavailable, with the cause, if there
/// are none.
std::shared_ptr<detail::Backend> open();

}  // namespace yoke::cuda
