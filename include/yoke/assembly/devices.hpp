#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <yoke/runtime/device.hpp>

namespace yoke {

/// The devices that `choice` names; never none.
///
///     auto                all visible GPUs, else the CPU with a notice
///     cuda, cuda:0,2      all, or the listed, GPUs
///     hip, hip:0,2        the same of AMD's
///     gpu, gpu:0,2        whichever of those two this build has
///     sycl, sycl:0,2      one vendor's GPUs, else SYCL's first device; or the listed devices
///     cpu                 the CPU as one device
///     cuda:0/4, cpu/4     one GPU, or the CPU, split into that many devices; sycl:0/2 likewise
///     sim:FILE            a new simulated machine, from a topology file
///
/// Throws InputError for a wrong choice, and Unavailable, with the cause, for a back end that cannot run here.
std::vector<Device> devices(std::string_view choice = "auto");

struct BackendStatus {
  std::string name;
  std::vector<Device> devices;
  std::string reason;  ///< why `devices` is empty
};

/// Every back end for real hardware, the preferred first.
std::vector<BackendStatus> backends();

}  // namespace yoke
