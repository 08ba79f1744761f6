#include <algorithm>

#include "backends/cuda/gpu.hpp"

namespace yoke::cuda {

Gpu::Gpu(const Driver& driver, const Kernels& kernels, int ordinal)
    : driver_(driver), kernels_(kernels), ordinal_(ordinal), label_("cuda:" + std::to_string(ordinal)) {
  check(driver_.get_device(&handle_, ordinal), "cuDeviceGet");
}

Gpu::~Gpu() {
  if (context_ == nullptr) return;
  for (const PendingFree& pending : pending_frees_) {
    clean_up(*this, "cudaEventDestroy", [&] { return cudaEventDestroy(pending.done); });
  }
  for (const auto& loaded : libraries_) {
    if (loaded.second != nullptr)
      clean_up(*this, "cudaLibraryUnload", [&] { return cudaLibraryUnload(loaded.second); });
  }
  detail::report_failure_of([this] { check(driver_.release_primary_context(handle_), "cuDevicePrimaryCtxRelease"); });
}

bool Gpu::is_ready(cudaError_t result, std::string_view call) const {
  if (result != cudaErrorNotReady) {
    check(result, call);
  } else if (cudaPeekAtLastError() == cudaErrorNotReady) {
    cudaGetLastError();
  }
  return result == cudaSuccess;
}

CUcontext Gpu::context() {
  if (CUcontext primary = context_) return primary;
  const std::scoped_lock lock(context_mutex_);
  if (context_ != nullptr) return context_;
  CUcontext primary = nullptr;
  check(driver_.retain_primary_context(&primary, handle_), "cuDevicePrimaryCtxRetain");
  context_ = primary;
  // A kernel that is loaded at its first launch waits for running kernels, and those may be waiting for it.
  const Current current(*this);
  for (const void* kernel : {kernels_.copy_few_boxes, kernels_.copy_many_boxes}) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading yoke's kernels, built for CMAKE_CUDA_ARCHITECTURES,");
  }
  return primary;
}

bool Gpu::enter() {
  CUcontext wanted = context();
  CUcontext current = nullptr;
  check(driver_.get_current_context(&current), "cuCtxGetCurrent");
  if (current == wanted) return false;
  check(driver_.push_context(wanted), "cuCtxPushCurrent");
  return true;
}

void Gpu::leave() const noexcept {
  CUcontext left = nullptr;
  if (const CUresult result = driver_.pop_context(&left); result != CUDA_SUCCESS) {
    detail::report_failure_of([&] { check(result, "cuCtxPopCurrent"); });
  }
}

int Gpu::attribute(cudaDeviceAttr name) const {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, ordinal_), "cudaDeviceGetAttribute");
  return value;
}

std::size_t Gpu::most_shared_bytes() const { return attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin); }

const void* Gpu::load_kernel(const std::string& code, const char* name) {
  const std::scoped_lock lock(libraries_mutex_);
  auto& [kept_code, library] = *libraries_.try_emplace(code).first;
  if (library == nullptr)
    check(cudaLibraryLoadData(&library, kept_code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "cudaLibraryLoadData");
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, name), "cudaLibraryGetKernel");
  return kernel;
}

bool Gpu::allow_shared_memory(const detail::GpuKernel& kernel) {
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
    if (attributes.sharedSizeBytes + kernel.shared_bytes > most_shared_bytes()) return false;
    check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(kernel.shared_bytes)),
          "raising a kernel's shared memory");
  }
  shared_memory_limits_[kernel.function] = std::max(limit, kernel.shared_bytes);
  return true;
}

void Gpu::note_free(cudaStream_t stream, std::weak_ptr<CUmemPoolHandle_st> pool) {
  cudaStreamCaptureStatus capture{};
  check(cudaStreamIsCapturing(stream, &capture), "cudaStreamIsCapturing");
  if (capture != cudaStreamCaptureStatusNone) return;
  const std::scoped_lock lock(frees_mutex_);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  pending_frees_.push_back({event, std::move(pool)});
  check(cudaEventRecord(event, stream), "cudaEventRecord");
}

void Gpu::settle_frees(Seconds patience) {
  const Deadline deadline(patience);
  do {
    const std::scoped_lock lock(frees_mutex_);
    for (std::size_t index = pending_frees_.size(); index-- > 0;) {
      cudaEvent_t event = pending_frees_[index].done;
      if (!is_ready(cudaEventQuery(event), "cudaEventQuery")) continue;
      // A pool counts memory as freed once the host has synchronised with the free, and a query does not do that.
      check(cudaEventSynchronize(event), "cudaEventSynchronize");
      if (const auto pool = pending_frees_[index].pool.lock())
        check(cudaMemPoolTrimTo(pool.get(), 0), "cudaMemPoolTrimTo");
      pending_frees_.erase(pending_frees_.begin() + static_cast<std::ptrdiff_t>(index));
      check(cudaEventDestroy(event), "cudaEventDestroy");
    }
    if (pending_frees_.empty()) return;
  } while (patience > Seconds::zero() && deadline.pause());
}

}  // namespace yoke::cuda
