#pragma once

// For benchmarks and tests. It may change in any release.

#include <yoke/stencil/step.hpp>

namespace yoke {
namespace detail {
class KernelMaker;
}

/// For testing and timing transports on one device, and GPU kernels without a GPU. Such a step is not tuned.
struct Experiment {
  bool loopback = false;     ///< a device's own periodic halo goes through the transport too
  bool no_exchange = false;  ///< halos are left stale, so the result is wrong
  const detail::KernelMaker* kernel_maker = nullptr;
};

void set_experiment(Step& step, const Experiment& experiment);

}  // namespace yoke
