#pragma once

#include <vector>

#include "runtime/discovery/nvml_api.hpp"

/// What the mock NVML library reports. A GPU's PCI address is 0000:<bus>:00.0.
struct MockNvml {
  /// The far end of a lane: a GPU's bus, or one of these.
  enum : int { inactive = -1, on_switch = -2, on_hidden_switch = -3, on_cpu = -4 };
  struct Gpu {
    unsigned bus;
    std::vector<int> lanes;
  };

  std::vector<Gpu> gpus;
  bool has_driver = true;
  int sessions = 0;
};

MockNvml& mock_nvml();
