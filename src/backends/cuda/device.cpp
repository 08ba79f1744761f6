#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <yoke/core/error.hpp>

#include "backends/cuda/gpu.hpp"
#include "backends/cuda/memory.hpp"
#include "backends/cuda/partitions.hpp"
#include "backends/cuda/stream.hpp"
#include "runtime/library_version.hpp"
#include "runtime/numa.hpp"
#include "runtime/registry.hpp"

namespace yoke::cuda {
namespace {

/// Memory that another process shared may be on a GPU that this one does not see.
detail::DeviceImpl& owner_at(const detail::Backend& gpus, int ordinal) {
  return gpus.at(ordinal >= 0 && std::cmp_less(ordinal, gpus.size()) ? ordinal : 0);
}

class CudaDevice final : public detail::DeviceImpl {
 public:
  CudaDevice(detail::Backend& backend, DeviceInfo info, std::shared_ptr<Gpu> gpu, DeviceImpl* whole = nullptr,
             Partition partition = {})
      : DeviceImpl(backend, std::move(info), whole), gpu_(std::move(gpu)), partition_(std::move(partition)) {}

  [[nodiscard]] const std::shared_ptr<Gpu>& gpu() const { return gpu_; }

  std::size_t free_bytes() override { return cuda::free_bytes(*gpu_); }

  /// The driver's own release is the end of its file's name.
  [[nodiscard]] std::string driver() const override {
    return detail::library_version<int(int*)>("libcuda.so.1", "cuDriverGetVersion", [](auto* get) {
      int code = 0;
      get(&code);
      return fmt::format("CUDA {}.{}", code / 1000, code % 1000 / 10);
    });
  }

  bool has_peer_access_to(DeviceImpl& owner) override {
    int can = 0;
    gpu_->check(cudaDeviceCanAccessPeer(&can, gpu_->ordinal(), gpu_of(owner).ordinal()), "cudaDeviceCanAccessPeer");
    return can != 0;
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override { return cuda::allocate(*gpu_, bytes, kind); }
  void release(void* data, std::size_t /*bytes*/, MemoryKind kind) override { cuda::release(*gpu_, data, kind); }

  std::optional<detail::ForeignMemory> identify(const void* pointer) override {
    const Current current(*gpu_);
    cudaPointerAttributes attributes{};
    gpu_->check(cudaPointerGetAttributes(&attributes, pointer), "cudaPointerGetAttributes");
    if (attributes.type == cudaMemoryTypeUnregistered) return std::nullopt;
    const MemoryKind kind = attributes.type == cudaMemoryTypeDevice    ? MemoryKind::device
                            : attributes.type == cudaMemoryTypeManaged ? MemoryKind::managed
                                                                       : MemoryKind::pinned;
    return detail::ForeignMemory{kind, &owner_at(whole().backend(), attributes.device),
                                 attributes.devicePointer != nullptr};
  }

  std::unique_ptr<detail::PoolImpl> make_pool(MemoryKind kind) override { return cuda::make_pool(handle(), kind); }
  std::unique_ptr<detail::StreamImpl> make_stream(Stream::Priority priority) override {
    return cuda::make_stream(handle(), partition_.context.get(), priority);
  }
  std::unique_ptr<detail::StreamImpl> wrap_stream(void* native) override {
    return cuda::wrap_stream(handle(), static_cast<cudaStream_t>(native));
  }
  std::unique_ptr<detail::EventImpl> make_event(Event::Timing timing) override {
    return cuda::make_event(handle(), timing);
  }

  int resident_blocks(const detail::GpuKernel& kernel) override {
    const Current current(*gpu_);
    if (!gpu_->allow_shared_memory(kernel)) return 0;
    const auto threads = static_cast<int>(kernel.block[0] * kernel.block[1] * kernel.block[2]);
    int blocks = 0;
    gpu_->check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, threads, kernel.shared_bytes),
                "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
    return blocks * info().processors;
  }

  detail::GpuTraits gpu_traits() override {
    std::call_once(has_traits_, [this] { traits_ = ask_traits(); });  // the driver takes milliseconds to tell a clock
    return traits_;
  }

  [[nodiscard]] detail::GpuTraits ask_traits() {
    const auto attribute = [&](cudaDeviceAttr name) { return gpu_->attribute(name); };
    const double share = static_cast<double>(info().processors) / whole().info().processors;
    // Two transfers in each cycle of a clock in kHz, of which a copy achieves nine tenths.
    const double bytes_per_second =
        0.9 * 2e3 * attribute(cudaDevAttrMemoryClockRate) * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
    return {.architecture =
                10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor),
            .processors = info().processors,
            .shared_bytes = static_cast<int>(gpu_->most_shared_bytes()),
            .double_slowdown = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio),
            .bytes_per_second = share * bytes_per_second,
            .cache_bytes = share * attribute(cudaDevAttrL2CacheSize)};
  }

  const void* load_kernel(const std::string& code, const char* name) override {
    const Current current(*gpu_);
    return gpu_->load_kernel(code, name);
  }

  bool enter() override { return gpu_->enter(); }
  void leave() noexcept override { gpu_->leave(); }
  void begin_trace(const char* name) override { nvtxRangePushA(name); }
  void end_trace() noexcept override { nvtxRangePop(); }

 private:
  std::shared_ptr<Gpu> gpu_;
  Partition partition_;
  std::once_flag has_traits_;
  detail::GpuTraits traits_;
};

class CudaBackend final : public detail::Backend {
 public:
  explicit CudaBackend(std::shared_ptr<Backend> parent = nullptr) : parent_(std::move(parent)) {}

  std::shared_ptr<Backend> split(detail::DeviceImpl& whole, int count) override {
    const std::shared_ptr<Gpu>& gpu = static_cast<CudaDevice&>(whole).gpu();
    auto parts = std::make_shared<CudaBackend>(shared_from_this());
    for (const Partition& partition : split_gpu(gpu, count)) {
      const auto index = static_cast<int>(parts->size());
      parts->add(std::make_unique<CudaDevice>(
          *parts, detail::partition_info(whole.info(), index, count, partition.multiprocessors), gpu, &whole,
          partition));
    }
    return parts;
  }

  std::optional<detail::ForeignMemory> identify(const void* pointer) override {
    // Unlike the runtime's query, the driver's makes no context, so asking about host memory costs no GPU memory.
    unsigned type = 0;
    int ordinal = 0;
    std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    std::array<void*, names.size()> values{&type, &ordinal};
    const Driver& driver = gpu_of(at(0)).driver();
    driver.check(driver.get_pointer_attributes(names.size(), names.data(), values.data(),
                                               reinterpret_cast<CUdeviceptr>(pointer)),
                 "cuda", "cuPointerGetAttributes");
    return type == 0 ? std::nullopt : owner_at(*this, ordinal).identify(pointer);
  }

 private:
  std::shared_ptr<Backend> parent_;
};

/// As nvidia-smi writes it.
std::string format_uuid(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int byte = 0; byte < 16; ++byte) {
    if (byte == 0 || (byte >= 4 && byte <= 10 && byte % 2 == 0)) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[byte]));
  }
  return text;
}

DeviceInfo describe(const Gpu& gpu) {
  cudaDeviceProp properties{};
  gpu.check(cudaGetDeviceProperties(&properties, gpu.ordinal()), "cudaGetDeviceProperties");
  const std::string pci_address =
      fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID, properties.pciDeviceID);
  return {.backend = "cuda",
          .label = gpu.label(),
          .name = properties.name,
          .uuid = format_uuid(properties.uuid),
          .pci_address = pci_address,
          .numa_node = detail::numa_node_of_pci_device(pci_address),
          .memory_bytes = properties.totalGlobalMem,
          .processors = properties.multiProcessorCount,
          .kernel_kind = KernelKind::cuda,
          .kernel_compiler = "nvcc",
          .runs_host_code = false,
          .runs_warp_kernels = true,
          .captures_graphs = true,
          .has_own_memory = true,
          .works_with_cuda_libraries = true};
}

/// CUDA_VISIBLE_DEVICES is the driver's to interpret, so it is only ever quoted.
int count_gpus() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  if (result == cudaErrorInsufficientDriver) {
    throw Unavailable(fmt::format("no NVIDIA driver for CUDA {} is installed", CUDART_VERSION / 1000));
  }
  if (result != cudaSuccess && result != cudaErrorNoDevice) {
    throw Unavailable(fmt::format("the NVIDIA driver did not start: {}", cudaGetErrorString(result)));
  }
  const char* mask = std::getenv("CUDA_VISIBLE_DEVICES");
  throw Unavailable(mask == nullptr ? "the NVIDIA driver sees no GPU"
                                    : fmt::format("no GPU is visible with CUDA_VISIBLE_DEVICES=\"{}\"", mask));
}

}  // namespace

Gpu& gpu_of(const detail::DeviceImpl& device) { return *static_cast<const CudaDevice&>(device).gpu(); }

std::shared_ptr<detail::Backend> open_with(const Kernels& kernels) {
  const int count = count_gpus();
  const Driver driver;
  auto backend = std::make_shared<CudaBackend>();
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const auto gpu = std::make_shared<Gpu>(driver, kernels, ordinal);
    backend->add(std::make_unique<CudaDevice>(*backend, describe(*gpu), gpu));
  }
  detail::watch_pointers(backend);
  return backend;
}

}  // namespace yoke::cuda
