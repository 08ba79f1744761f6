#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include "backends/gpu/cuda/cuda_gpu.hpp"
#include "runtime/library_version.hpp"

namespace yoke::gpu {
namespace {

/// As nvidia-smi writes it.
std::string format_uuid(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int byte = 0; byte < 16; ++byte) {
    if (byte == 0 || (byte >= 4 && byte <= 10 && byte % 2 == 0)) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[byte]));
  }
  return text;
}

}  // namespace

std::vector<std::shared_ptr<Gpu>> open_gpus(const Kernels& kernels) {
  std::vector<std::shared_ptr<Gpu>> gpus(count_gpus("NVIDIA", {"CUDA_VISIBLE_DEVICES"}));
  const Driver driver;
  for (int ordinal = 0; ordinal < std::ssize(gpus); ++ordinal)
    gpus[ordinal] = std::make_shared<CudaGpu>(driver, kernels, ordinal);
  return gpus;
}

CudaGpu::CudaGpu(const Driver& driver, const Kernels& kernels, int ordinal) : Gpu(kernels, ordinal), driver_(driver) {
  check(driver_.get_device(&handle_, ordinal), "cuDeviceGet");
}

CudaGpu::~CudaGpu() {
  if (context_ == nullptr) return;
  forget_frees();
  for (const auto& [code, library] : libraries_) {
    if (library != nullptr) clean_up(*this, YOKE_GPU_CALL(LibraryUnload), library);
  }
  detail::report_failure_of([this] { check(driver_.release_primary_context(handle_), "cuDevicePrimaryCtxRelease"); });
}

CUcontext CudaGpu::context() {
  if (CUcontext primary = context_) return primary;
  const std::scoped_lock lock(context_mutex_);
  if (context_ != nullptr) return context_;
  CUcontext primary = nullptr;
  check(driver_.retain_primary_context(&primary, handle_), "cuDevicePrimaryCtxRetain");
  context_ = primary;
  const Current current(*this);
  load_own_kernels();
  return primary;
}

bool CudaGpu::enter() {
  CUcontext wanted = context();
  CUcontext current = nullptr;
  check(driver_.get_current_context(&current), "cuCtxGetCurrent");
  if (current == wanted) return false;
  check(driver_.push_context(wanted), "cuCtxPushCurrent");
  return true;
}

void CudaGpu::leave() noexcept {
  CUcontext left = nullptr;
  if (const CUresult result = driver_.pop_context(&left); result != CUDA_SUCCESS) {
    detail::report_failure_of([&] { check(result, "cuCtxPopCurrent"); });
  }
}

void CudaGpu::describe(const api::Properties& properties, DeviceInfo& info) const {
  info.uuid = format_uuid(properties.uuid);
  info.pci_address =
      fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID, properties.pciDeviceID);
  info.kernel_kind = KernelKind::cuda;
  info.kernel_compiler = "nvcc";
  info.libraries = GpuLibraries::cuda;
}

/// A process's streams share this many hardware queues to a GPU, and the driver has no call that reports it.
int CudaGpu::independent_streams() const {
  const char* const setting = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  return setting != nullptr ? static_cast<int>(std::strtol(setting, nullptr, 10)) : 8;
}

/// The driver reports only a CUDA version. Its own release number is the suffix of its library's file name.
std::string CudaGpu::driver_version() const {
  return detail::library_version<int(int*)>(detail::SharedLibrary::if_loaded("libcuda.so.1"), "cuDriverGetVersion",
                                            [](auto* get) {
                                              int code = 0;
                                              get(&code);
                                              return fmt::format("CUDA {}.{}", code / 1000, code % 1000 / 10);
                                            });
}

detail::GpuTraits CudaGpu::core_traits() const {
  const int major = attribute(cudaDevAttrComputeCapabilityMajor);
  return {.architecture = 10 * major + attribute(cudaDevAttrComputeCapabilityMinor),
          .shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          .double_slowdown = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio),
          .copies_asynchronously = major >= 8};
}

/// Uses the driver's query because, unlike the runtime's, it does not create a context.
std::optional<int> CudaGpu::owner_of(const void* pointer) const {
  unsigned type = 0;
  int owner = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, names.size()> values{&type, &owner};
  driver_.check(
      driver_.get_pointer_attributes(names.size(), names.data(), values.data(), reinterpret_cast<CUdeviceptr>(pointer)),
      "cuda", "cuPointerGetAttributes");
  return type == 0 ? std::nullopt : std::optional(owner);
}

void CudaGpu::begin_trace(const char* name) const { nvtxRangePushA(name); }
void CudaGpu::end_trace() const noexcept { nvtxRangePop(); }

std::optional<KnownMemory> CudaGpu::identify(const void* pointer) const {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "cudaPointerGetAttributes");
  if (attributes.type == cudaMemoryTypeUnregistered) return std::nullopt;
  const MemoryKind kind = attributes.type == cudaMemoryTypeDevice    ? MemoryKind::device
                          : attributes.type == cudaMemoryTypeManaged ? MemoryKind::managed
                                                                     : MemoryKind::pinned;
  return KnownMemory{kind, attributes.device, attributes.devicePointer != nullptr};
}

void CudaGpu::place(void* managed, std::size_t bytes, int home, std::span<const int> readers,
                    api::Stream stream) const {
  const auto address = reinterpret_cast<CUdeviceptr>(managed);
  const auto at = [](int gpu) { return CUmemLocation{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu}; };
  check(driver_.advise(address, bytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, at(home)), "cuMemAdvise");
  for (const int reader : readers)
    check(driver_.advise(address, bytes, CU_MEM_ADVISE_SET_ACCESSED_BY, at(reader)), "cuMemAdvise");
  check(driver_.prefetch(address, bytes, at(home), 0, stream), "cuMemPrefetchAsync");
}

const void* CudaGpu::load_kernel(const std::string& code, const char* name) {
  const std::scoped_lock lock(libraries_mutex_);
  auto& [kept_code, library] = *libraries_.try_emplace(code).first;
  if (library == nullptr)
    check(cudaLibraryLoadData(&library, kept_code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "cudaLibraryLoadData");
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, name), "cudaLibraryGetKernel");
  return kernel;
}

bool CudaGpu::allow_shared_memory(const detail::GpuKernel& kernel) {
  if (kernel.shared_bytes == 0) return true;
  {
    const std::shared_lock lock(limits_mutex_);
    const auto limit = shared_memory_limits_.find(kernel.function);
    if (limit != shared_memory_limits_.end() && limit->second >= kernel.shared_bytes) return true;
  }
  const std::scoped_lock lock(limits_mutex_);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel.function), "cudaFuncGetAttributes");
  const auto limit = static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes);
  if (limit < kernel.shared_bytes) {
    const std::size_t most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    if (attributes.sharedSizeBytes + kernel.shared_bytes > most) return false;
    check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(kernel.shared_bytes)),
          "raising a kernel's shared memory");
  }
  shared_memory_limits_[kernel.function] = std::max(limit, kernel.shared_bytes);
  return true;
}

int CudaGpu::blocks_per_multiprocessor(const detail::GpuKernel& kernel) {
  int blocks = 0;
  call(YOKE_GPU_CALL(OccupancyMaxActiveBlocksPerMultiprocessor), &blocks, kernel.function, kernel.threads(),
       kernel.shared_bytes);
  return blocks;
}

void CudaGpu::launch(const detail::GpuKernel& kernel, std::array<unsigned, 3> grid, void** arguments,
                     api::Stream stream) {
  call(api::launch_kernel, kernel.function, dim3(grid[0], grid[1], grid[2]),
       dim3(kernel.block[0], kernel.block[1], kernel.block[2]), arguments, kernel.shared_bytes, stream);
}

}  // namespace yoke::gpu
