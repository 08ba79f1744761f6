#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace yoke::cpu {

/// One device: all the CPUs that this process may use.
std::shared_ptr<detail::Backend> open();

}  // namespace yoke::cpu
