// Finds SYCL's devices, and splits them.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "backends/sycl/choice.hpp"
#include "backends/sycl/device.hpp"
#include "backends/sycl/opencl_loader.hpp"
#include "backends/sycl/sycl.hpp"
#include "runtime/host.hpp"
#include "runtime/numa.hpp"

namespace yoke::sycl_backend {
namespace {

namespace ask = sycl::info::device;
using sycl::info::partition_property;

[[maybe_unused]] const bool has_bundled_opencl = load_bundled_opencl();  // before `main` can start MPI or hwloc

int units_of(const sycl::device& device) { return static_cast<int>(device.get_info<ask::max_compute_units>()); }

/// Splits a device into a GPU's tiles or a CPU's sockets if there are exactly `count`, and else into equal shares.
/// Returns at least `count` sub-devices, or none.
std::vector<sycl::device> sub_devices(const sycl::device& whole, int count) {
  const auto ways = whole.get_info<ask::partition_properties>();
  const auto domains = whole.get_info<ask::partition_affinity_domains>();
  constexpr auto numa = sycl::info::partition_affinity_domain::numa;
  if (std::ranges::count(ways, partition_property::partition_by_affinity_domain) > 0 &&
      std::ranges::count(domains, numa) > 0) {
    auto parts = whole.create_sub_devices<partition_property::partition_by_affinity_domain>(numa);
    if (std::ssize(parts) == count) return parts;
  }
  if (std::ranges::count(ways, partition_property::partition_equally) == 0 || count > units_of(whole)) return {};
  return whole.create_sub_devices<partition_property::partition_equally>(units_of(whole) / count);
}

class SyclBackend final : public detail::Backend {
 public:
  explicit SyclBackend(std::size_t defaults, std::shared_ptr<Backend> parent = nullptr)
      : defaults_(defaults), parent_(std::move(parent)) {}

  [[nodiscard]] std::vector<Device> default_devices() const override {
    std::vector<Device> all = devices();
    all.erase(all.begin() + static_cast<std::ptrdiff_t>(defaults_), all.end());
    return all;
  }

  [[nodiscard]] bool stands_in_for_cpu() const override { return !static_cast<SyclDevice&>(at(0)).native().is_gpu(); }

  std::shared_ptr<Backend> split(detail::DeviceImpl& whole, int count) override {
    auto& parent = static_cast<SyclDevice&>(whole);
    const DeviceInfo& info = whole.info();
    auto natives = checked(info.label, "splitting", [&] { return sub_devices(parent.native(), count); });
    // Most GPUs have no sub-devices. The parts then share all compute units, and only their contexts keep them apart.
    if (std::ssize(natives) < count) natives.assign(count, parent.native());
    auto parts = std::make_shared<SyclBackend>(count, shared_from_this());
    for (int index = 0; index < count; ++index) {
      parts->add(std::make_unique<SyclDevice>(
          *parts, detail::partition_info(info, index, count, units_of(natives[index])), natives[index], &parent));
    }
    return parts;
  }

  std::optional<detail::ForeignMemory> identify(const void* pointer) override { return at(0).identify(pointer); }

 private:
  std::size_t defaults_;
  std::shared_ptr<Backend> parent_;
};

PlatformDevice::Kind kind_of(const sycl::device& device) {
  if (!device.is_gpu()) return device.is_cpu() ? PlatformDevice::Kind::cpu : PlatformDevice::Kind::other;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // SYCL 2020 has nothing in its place
  return device.get_info<ask::host_unified_memory>() ? PlatformDevice::Kind::integrated_gpu
                                                     : PlatformDevice::Kind::discrete_gpu;
#pragma GCC diagnostic pop
}

PlatformDevice inspect(const sycl::device& device, int platform) {
  PlatformDevice seen{.platform = platform,
                      .is_opencl = device.get_backend() == sycl::backend::opencl,
                      .kind = kind_of(device),
                      .vendor = device.get_info<ask::vendor_id>(),
                      .name = device.get_info<ask::name>(),
                      .memory_bytes = device.get_info<ask::global_mem_size>()};
#ifdef SYCL_EXT_INTEL_DEVICE_INFO  // which DPC++ answers for every vendor
  if (device.is_gpu() && device.has(sycl::aspect::ext_intel_device_info_uuid)) {
    seen.uuid = "GPU-";
    for (const unsigned char byte : device.get_info<sycl::ext::intel::info::device::uuid>()) {
      seen.uuid += fmt::format("{:02x}", byte);
    }
  }
  if (device.has(sycl::aspect::ext_intel_pci_address)) {
    seen.pci_address = device.get_info<sycl::ext::intel::info::device::pci_address>();
    for (char& letter : seen.pci_address) letter = static_cast<char>(std::tolower(letter));
  }
#endif
  return seen;
}

DeviceInfo describe(const sycl::device& device, const PlatformDevice& seen, std::size_t ordinal) {
  return {.backend = "sycl",
          .label = fmt::format("sycl:{}", ordinal),
          .name = seen.name,
          .uuid = seen.uuid.empty() ? fmt::format("SYCL-{}-{}", detail::host_name(), ordinal) : seen.uuid,
          .pci_address = seen.pci_address,
          .numa_node = seen.pci_address.empty() ? -1 : detail::numa_node_of_pci_device(seen.pci_address),
          .memory_bytes = seen.memory_bytes,
          .processors = units_of(device),
          .kernel_kind = KernelKind::sycl,
          .kernel_compiler = "the SYCL compiler",
          .runs_host_code = false,
          .has_own_memory = true};
}

std::shared_ptr<detail::Backend> list_devices() {
  std::vector<sycl::device> natives;
  std::vector<PlatformDevice> candidates;
  for (int number = 0; const sycl::platform& platform : sycl::platform::get_platforms()) {
    for (const sycl::device& device : platform.get_devices()) {
      if (!device.has(sycl::aspect::usm_device_allocations) || !device.has(sycl::aspect::usm_host_allocations))
        continue;
      natives.push_back(device);
      candidates.push_back(inspect(device, number));
    }
    ++number;
  }
  const Choice choice = choose(candidates);
  auto backend = std::make_shared<SyclBackend>(choice.defaults);
  for (const std::size_t position : choice.listed) {
    const DeviceInfo info = describe(natives[position], candidates[position], backend->size());
    backend->add(std::make_unique<SyclDevice>(*backend, info, natives[position]));
  }
  return backend;
}

}  // namespace

std::shared_ptr<detail::Backend> open() {
  std::shared_ptr<detail::Backend> backend;
  std::string cause = "no SYCL platform has a device with unified shared memory";
  try {
    backend = list_devices();
  } catch (const sycl::exception& error) {
    cause = fmt::format("SYCL did not start: {}", error.what());
  }
  if (!backend || backend->size() == 0) {
    const char* mask = std::getenv("ONEAPI_DEVICE_SELECTOR");  // only quoted in the error; the runtime interprets it
    throw Unavailable(mask == nullptr ? cause : fmt::format("with ONEAPI_DEVICE_SELECTOR=\"{}\", {}", mask, cause));
  }
  detail::watch_pointers(backend);
  return backend;
}

}  // namespace yoke::sycl_backend
