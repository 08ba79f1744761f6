#include <exception>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "backends/cuda/copy.hpp"
#include "backends/cuda/stream.hpp"

namespace yoke::cuda {
namespace {

class CudaEvent final : public detail::EventImpl {
 public:
  CudaEvent(const Device& device, Event::Timing timing) : EventImpl(device), gpu_(gpu_of(device.impl())) {
    const Current current(gpu_);
    gpu_.check(
        cudaEventCreateWithFlags(&event_, timing == Event::Timing::on ? cudaEventDefault : cudaEventDisableTiming),
        "cudaEventCreateWithFlags");
  }

  ~CudaEvent() override {
    clean_up(gpu_, "cudaEventDestroy", [this] { return cudaEventDestroy(event_); });
  }

  static cudaEvent_t native(EventImpl& event) { return static_cast<CudaEvent&>(event).event_; }

  bool is_done() override {
    const Current current(gpu_);
    return gpu_.is_ready(cudaEventQuery(event_), "the work before an event");
  }

  Seconds since(EventImpl& start) override {
    const Current current(gpu_);
    float milliseconds = 0;
    gpu_.check(cudaEventElapsedTime(&milliseconds, native(start), event_), "cudaEventElapsedTime");
    return Seconds(milliseconds / 1e3);
  }

 private:
  Gpu& gpu_;
  cudaEvent_t event_ = nullptr;
};

class CudaGraph final : public detail::Graph {
 public:
  CudaGraph(Stream stream, cudaGraph_t graph) : stream_(std::move(stream)), gpu_(gpu_of(stream_.device().impl())) {
    gpu_.check(cudaGraphInstantiateWithFlags(&executable_, graph, cudaGraphInstantiateFlagUseNodePriority),
               "cudaGraphInstantiateWithFlags");
  }

  ~CudaGraph() override {
    clean_up(gpu_, "cudaGraphExecDestroy", [this] { return cudaGraphExecDestroy(executable_); });
  }

  void launch() const override {
    const Current current(gpu_);
    gpu_.check(cudaGraphLaunch(executable_, static_cast<cudaStream_t>(stream_.native())), "cudaGraphLaunch");
  }

 private:
  Stream stream_;
  Gpu& gpu_;
  cudaGraphExec_t executable_ = nullptr;
};

/// The first exception of a stream's host functions. It is shared with them, since they may outlive the stream.
struct HostFailure {
  std::mutex mutex;
  std::exception_ptr error;
};

struct HostCall {
  static void run(void* self) {
    const std::unique_ptr<HostCall> call(static_cast<HostCall*>(self));
    try {
      call->function();
    } catch (...) {
      const std::scoped_lock lock(call->failure->mutex);
      if (!call->failure->error) call->failure->error = std::current_exception();
    }
  }

  std::function<void()> function;
  std::shared_ptr<HostFailure> failure;
};

class CudaStream final : public detail::StreamImpl {
 public:
  CudaStream(const Device& device, cudaStream_t stream, bool owned)
      : StreamImpl(device), gpu_(gpu_of(device.impl())), stream_(stream), owned_(owned) {}

  ~CudaStream() override {
    if (owned_) clean_up(gpu_, "cudaStreamDestroy", [this] { return cudaStreamDestroy(stream_); });
  }

  [[nodiscard]] void* native() const override { return stream_; }

  bool is_done() override {
    const Current current(gpu_);
    const bool done = gpu_.is_ready(cudaStreamQuery(stream_), "a stream's work");
    const std::scoped_lock lock(failure_->mutex);
    if (failure_->error) std::rethrow_exception(std::exchange(failure_->error, nullptr));
    return done;
  }

  void record(detail::EventImpl& event) override {
    const Current current(gpu_);
    gpu_.check(cudaEventRecord(CudaEvent::native(event), stream_), "cudaEventRecord");
  }

  void wait(detail::EventImpl& event) override {
    const Current current(gpu_);
    gpu_.check(cudaStreamWaitEvent(stream_, CudaEvent::native(event), cudaEventWaitDefault), "cudaStreamWaitEvent");
  }

  void call(std::function<void()> function) override {
    const Current current(gpu_);
    cudaStreamCaptureStatus capture{};
    gpu_.check(cudaStreamIsCapturing(stream_, &capture), "cudaStreamIsCapturing");
    if (capture != cudaStreamCaptureStatusNone) {
      throw Unavailable(fmt::format("a graph of {} cannot wait for another back end", device().label()));
    }
    auto* pending = new HostCall{std::move(function), failure_};
    const cudaError_t result = cudaLaunchHostFunc(stream_, HostCall::run, pending);
    if (result != cudaSuccess) delete pending;
    gpu_.check(result, "cudaLaunchHostFunc");
  }

  void copy(const BoxCopy& box) override {
    const Current current(gpu_);
    copy_by_engine(gpu_, box, stream_);
  }

  void copy_by_kernel(std::span<const BoxCopy> boxes) override {
    const Current current(gpu_);
    cuda::copy_by_kernel(gpu_, boxes, stream_);
  }

  void fill(void* to, std::byte value, std::size_t bytes) override {
    const Current current(gpu_);
    gpu_.check(cudaMemsetAsync(to, static_cast<int>(value), bytes, stream_), "cudaMemsetAsync");
  }

  void launch_gpu(const detail::GpuKernel& kernel, std::array<unsigned, 3> grid, std::span<void*> arguments) override {
    const Current current(gpu_);
    if (!gpu_.allow_shared_memory(kernel)) {
      throw DeviceError(fmt::format("{}: a kernel's {} bytes of dynamic shared memory and its static ones exceed {}",
                                    gpu_.label(), kernel.shared_bytes, gpu_.most_shared_bytes()));
    }
    gpu_.check(cudaLaunchKernel(kernel.function, dim3(grid[0], grid[1], grid[2]),
                                dim3(kernel.block[0], kernel.block[1], kernel.block[2]), arguments.data(),
                                kernel.shared_bytes, stream_),
               "cudaLaunchKernel");
  }

  std::unique_ptr<detail::Graph> capture(const Stream& self, const std::function<void()>& issue) override {
    const Current current(gpu_);
    // Relaxed, so that other devices' threads, and allocations on first use, do not void the capture.
    gpu_.check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
    std::exception_ptr thrown;
    try {
      issue();
    } catch (...) {
      thrown = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t ended = cudaStreamEndCapture(stream_, &graph);
    const auto destroy = [this](cudaGraph_t done) {
      clean_up(gpu_, "cudaGraphDestroy", [=] { return cudaGraphDestroy(done); });
    };
    const std::unique_ptr<CUgraph_st, decltype(destroy)> owner(graph, destroy);
    if (thrown) {
      cudaGetLastError();
      std::rethrow_exception(thrown);
    }
    gpu_.check(ended, "cudaStreamEndCapture");
    return std::make_unique<CudaGraph>(self, graph);
  }

  void advise_placement(void* managed, std::size_t bytes, const Device& home,
                        std::span<const Device> readers) override {
    const Current current(gpu_);
    int takes_advice = 0;
    gpu_.check(cudaDeviceGetAttribute(&takes_advice, cudaDevAttrConcurrentManagedAccess, gpu_.ordinal()),
               "cudaDeviceGetAttribute");
    if (takes_advice == 0) return;
    const Driver& driver = gpu_.driver();
    const auto address = reinterpret_cast<CUdeviceptr>(managed);
    const auto at = [](const Device& device) {
      return CUmemLocation{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu_of(device.impl()).ordinal()};
    };
    gpu_.check(driver.advise(address, bytes, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, at(home)), "cuMemAdvise");
    for (const Device& reader : readers) {
      gpu_.check(driver.advise(address, bytes, CU_MEM_ADVISE_SET_ACCESSED_BY, at(reader)), "cuMemAdvise");
    }
    gpu_.check(driver.prefetch(address, bytes, at(home), 0, stream_), "cuMemPrefetchAsync");
  }

 private:
  Gpu& gpu_;
  cudaStream_t stream_;
  bool owned_;
  std::shared_ptr<HostFailure> failure_ = std::make_shared<HostFailure>();
};

}  // namespace

std::unique_ptr<detail::StreamImpl> make_stream(const Device& device, CUgreenCtx partition, Stream::Priority priority) {
  Gpu& gpu = gpu_of(device.impl());
  const Current current(gpu);
  int level = 0;
  if (priority == Stream::Priority::high) {
    int lowest = 0;
    gpu.check(cudaDeviceGetStreamPriorityRange(&lowest, &level), "cudaDeviceGetStreamPriorityRange");
  }
  cudaStream_t stream = nullptr;
  if (partition == nullptr) {
    gpu.check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, level), "cudaStreamCreateWithPriority");
  } else {
    gpu.check(gpu.driver().create_green_stream(&stream, partition, CU_STREAM_NON_BLOCKING, level),
              "cuGreenCtxStreamCreate");
  }
  return std::make_unique<CudaStream>(device, stream, /*owned=*/true);
}

std::unique_ptr<detail::StreamImpl> wrap_stream(const Device& device, cudaStream_t stream) {
  Gpu& gpu = gpu_of(device.impl());
  const Current current(gpu);
  int ordinal = 0;
  gpu.check(cudaStreamGetDevice(stream, &ordinal), "cudaStreamGetDevice");
  if (ordinal != gpu.ordinal()) {
    throw InputError(fmt::format("cannot wrap a stream of cuda:{} for {}", ordinal, device.label()));
  }
  return std::make_unique<CudaStream>(device, stream, /*owned=*/false);
}

std::unique_ptr<detail::EventImpl> make_event(const Device& device, Event::Timing timing) {
  return std::make_unique<CudaEvent>(device, timing);
}

}  // namespace yoke::cuda
