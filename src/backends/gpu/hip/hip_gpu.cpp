#include <algorithm>
#include <atomic>
#include <cctype>
#include <shared_mutex>
#include <unordered_map>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "backends/gpu/hip/platform.hpp"

namespace yoke::gpu {
namespace {

/// The devices that were current before each `enter` of this thread. HIP has no stack of contexts.
thread_local std::vector<int> left_devices;

/// ROCm's UUID is sixteen hexadecimal digits as text, or blank on a card that has no serial number. The partitions of
/// an MI300 may all have the same one, so this appends the PCI function, which tells them apart.
std::string format_uuid(std::span<const char> bytes, const std::string& pci_address) {
  if (!std::ranges::all_of(bytes, [](unsigned char byte) { return std::isxdigit(byte) != 0; }))
    return "GPU-" + pci_address;
  const std::string function = pci_address.substr(pci_address.rfind('.'));
  return "GPU-" + std::string(bytes.begin(), bytes.end()) + (function == ".0" ? "" : function);
}

class HipGpu final : public Gpu {
 public:
  using Gpu::Gpu;

  ~HipGpu() override {
    forget_frees();
    for (const auto& [code, module] : modules_) {
      if (module != nullptr) clean_up(*this, YOKE_GPU_CALL(ModuleUnload), module);
    }
  }

  bool enter() override {
    int current = 0;
    call(YOKE_GPU_CALL(GetDevice), &current);
    // A new thread is told that device 0 is current, but on NVIDIA's platform it has no context until it sets one.
    thread_local bool has_set_device = false;
    if (current != ordinal() || !has_set_device) call(YOKE_GPU_CALL(SetDevice), ordinal());
    has_set_device = true;
    if (current != ordinal()) left_devices.push_back(current);
    if (!has_kernels_) load_kernels_or_leave(current != ordinal());
    return current != ordinal();
  }

  void leave() noexcept override {
    detail::report_failure_of([this] { call(YOKE_GPU_CALL(SetDevice), left_devices.back()); });
    left_devices.pop_back();
  }

  void describe(const api::Properties& /*properties*/, DeviceInfo& info) const override {
    std::array<char, 32> address{};  // unlike the properties, includes the PCI function, which tells partitions apart
    call(YOKE_GPU_CALL(DeviceGetPCIBusId), address.data(), address.size(), ordinal());
    info.pci_address = address.data();
    for (char& digit : info.pci_address) digit = static_cast<char>(std::tolower(digit));
    hipUUID uuid{};
    call(YOKE_GPU_CALL(DeviceGetUuid), &uuid, ordinal());
    info.uuid = format_uuid(uuid.bytes, info.pci_address);
    info.kernel_kind = KernelKind::hip;
    info.kernel_compiler = hip::platform().compiler;
    info.libraries = hip::platform().libraries;
  }

  [[nodiscard]] std::string driver_version() const override {
    int version = 0;
    call(YOKE_GPU_CALL(RuntimeGetVersion), &version);
    return fmt::format("HIP {}", version);
  }

  [[nodiscard]] detail::GpuTraits core_traits() const override { return hip::core_traits(*this); }

  std::vector<Partition> split(int count) override {
    constexpr int least = 8;  // so that a part has a compute unit on each of an MI300's dies
    const int units = attribute(hipDeviceAttributeMultiprocessorCount);
    if (count > units / least)
      throw InputError(fmt::format("{} splits into at most {} parts, not {}", label(), units / least, count));
    std::vector<Partition> parts;
    for (int first = 0; first < units; first += parts.back().multiprocessors) {
      const int share = units / count + (std::ssize(parts) < units % count ? 1 : 0);
      parts.push_back(hip::make_partition(shared_from_this(), first, share));
    }
    return parts;
  }

  [[nodiscard]] std::optional<int> owner_of(const void* pointer) const override {
    const std::optional<KnownMemory> memory = identify(pointer);
    return memory ? std::optional(memory->ordinal) : std::nullopt;
  }

  void begin_trace(const char* /*name*/) const override {}
  void end_trace() const noexcept override {}

  [[nodiscard]] std::optional<KnownMemory> identify(const void* pointer) const override {
    hipPointerAttribute_t attributes{};
    const hipError_t status = hipPointerGetAttributes(&attributes, pointer);
    if (status == hipErrorInvalidValue) {  // how HIP 5 says that it does not know the memory
      api::clear_error();
      return std::nullopt;
    }
    check(status, "hipPointerGetAttributes");
    if (attributes.isManaged != 0 || attributes.type == hipMemoryTypeManaged)
      return KnownMemory{MemoryKind::managed, attributes.device, true};
    if (attributes.type == hipMemoryTypeHost) return KnownMemory{MemoryKind::pinned, attributes.device, true};
    if (attributes.type != hipMemoryTypeDevice) return std::nullopt;
    // ROCm gives a device pointer whether or not this GPU has access, so a peer's memory is taken to be out of reach.
    return KnownMemory{MemoryKind::device, attributes.device, attributes.device == ordinal()};
  }

  void place(void* managed, std::size_t bytes, int home, std::span<const int> readers,
             api::Stream stream) const override {
    const auto advise = YOKE_GPU_CALL(MemAdvise);
    call(advise, managed, bytes, hipMemAdviseSetPreferredLocation, home);
    for (const int reader : readers) call(advise, managed, bytes, hipMemAdviseSetAccessedBy, reader);
    call(YOKE_GPU_CALL(MemPrefetchAsync), managed, bytes, home, stream);
  }

  const void* load_kernel(const std::string& code, const char* name) override {
    const std::scoped_lock lock(kernels_mutex_);
    auto& [kept_code, module] = *modules_.try_emplace(code).first;
    if (module == nullptr) call(YOKE_GPU_CALL(ModuleLoadData), &module, kept_code.data());
    hipFunction_t function = nullptr;
    call(YOKE_GPU_CALL(ModuleGetFunction), &function, module, name);
    int static_bytes = 0;
    call(YOKE_GPU_CALL(FuncGetAttribute), &static_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    const int room = core_traits().shared_bytes - static_bytes;
    hip::allow_shared_memory(*this, function, room);
    known_[function] = {function, static_cast<std::size_t>(room)};
    return function;
  }

  [[nodiscard]] bool allow_shared_memory(const detail::GpuKernel& kernel) override {
    return kernel.shared_bytes == 0 || kernel.shared_bytes <= about(kernel).shared_room;
  }

  [[nodiscard]] int blocks_per_multiprocessor(const detail::GpuKernel& kernel) override {
    int blocks = 0;
    if (hipFunction_t loaded = about(kernel).loaded) {
      call(YOKE_GPU_CALL(ModuleOccupancyMaxActiveBlocksPerMultiprocessor), &blocks, loaded, kernel.threads(),
           kernel.shared_bytes);
    } else {
      call(YOKE_GPU_CALL(OccupancyMaxActiveBlocksPerMultiprocessor), &blocks, kernel.function, kernel.threads(),
           kernel.shared_bytes);
    }
    return blocks;
  }

  void launch(const detail::GpuKernel& kernel, std::array<unsigned, 3> grid, void** arguments,
              api::Stream stream) override {
    const auto [x, y, z] = kernel.block;
    if (hipFunction_t loaded = about(kernel).loaded) {
      call(YOKE_GPU_CALL(ModuleLaunchKernel), loaded, grid[0], grid[1], grid[2], x, y, z, kernel.shared_bytes, stream,
           arguments, nullptr);
    } else {
      call(api::launch_kernel, kernel.function, dim3(grid[0], grid[1], grid[2]), dim3(x, y, z), arguments,
           kernel.shared_bytes, stream);
    }
  }

 private:
  struct KnownKernel {
    /// Null for a kernel that was compiled into the program. Unlike CUDA, HIP needs different calls for a kernel that
    /// was loaded from a module.
    hipFunction_t loaded;
    std::size_t shared_room;  ///< the dynamic shared memory that fits beside its static part
  };

  KnownKernel about(const detail::GpuKernel& kernel) {
    {
      const std::shared_lock lock(kernels_mutex_);
      if (const auto found = known_.find(kernel.function); found != known_.end()) return found->second;
    }
    api::KernelAttributes attributes{};
    call(api::get_kernel_attributes, &attributes, kernel.function);
    const int room = core_traits().shared_bytes - static_cast<int>(attributes.sharedSizeBytes);
    hip::allow_shared_memory(*this, kernel.function, room);
    const std::scoped_lock lock(kernels_mutex_);
    return known_[kernel.function] = {nullptr, static_cast<std::size_t>(room)};
  }

  void load_kernels_or_leave(bool has_entered) {
    has_kernels_ = true;
    try {
      load_own_kernels();
    } catch (const DeviceError&) {
      if (has_entered) leave();
      throw;
    }
  }

  std::atomic<bool> has_kernels_ = false;
  std::shared_mutex kernels_mutex_;
  std::unordered_map<const void*, KnownKernel> known_;
  std::unordered_map<std::string, hipModule_t> modules_;  ///< keyed by their code, which the runtime goes on reading
};

}  // namespace

std::vector<std::shared_ptr<Gpu>> open_gpus(const Kernels& kernels) {
  std::vector<std::shared_ptr<Gpu>> gpus(
      count_gpus(hip::platform().maker, {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}));
  for (int ordinal = 0; ordinal < std::ssize(gpus); ++ordinal)
    gpus[ordinal] = std::make_shared<HipGpu>(kernels, ordinal);
  return gpus;
}

}  // namespace yoke::gpu
