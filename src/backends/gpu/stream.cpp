#include <exception>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "backends/gpu/copy.hpp"
#include "backends/gpu/stream.hpp"

namespace yoke::gpu {
namespace {

class GpuEvent final : public detail::EventImpl {
 public:
  GpuEvent(const Device& device, Event::Timing timing) : EventImpl(device), gpu_(gpu_of(device.impl())) {
    const Current current(gpu_);
    gpu_.call(api::create_event, &event_, timing == Event::Timing::on ? api::timed_event : api::untimed_event);
  }

  ~GpuEvent() override { clean_up(gpu_, api::destroy_event, event_); }

  static api::Event native(EventImpl& event) { return static_cast<GpuEvent&>(event).event_; }

  bool is_done() override {
    const Current current(gpu_);
    return gpu_.is_ready(api::query_event(event_), "the work before an event");
  }

  Seconds since(EventImpl& start) override {
    const Current current(gpu_);
    float milliseconds = 0;
    gpu_.call(api::get_elapsed_time, &milliseconds, native(start), event_);
    return Seconds(milliseconds / 1e3);
  }

 private:
  Gpu& gpu_;
  api::Event event_ = nullptr;
};

class GpuGraph final : public detail::Graph {
 public:
  GpuGraph(Stream stream, api::Graph graph) : stream_(std::move(stream)), gpu_(gpu_of(stream_.device().impl())) {
    gpu_.call(api::instantiate_graph, &executable_, graph, api::graph_flags);
  }

  ~GpuGraph() override { clean_up(gpu_, api::destroy_executable, executable_); }

  void launch() const override {
    const Current current(gpu_);
    gpu_.call(api::launch_graph, executable_, static_cast<api::Stream>(stream_.native()));
  }

 private:
  Stream stream_;
  Gpu& gpu_;
  api::ExecutableGraph executable_ = nullptr;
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

class GpuStream final : public detail::StreamImpl {
 public:
  GpuStream(const Device& device, api::Stream stream, bool owned)
      : StreamImpl(device), gpu_(gpu_of(device.impl())), stream_(stream), owned_(owned) {}

  ~GpuStream() override {
    if (owned_) clean_up(gpu_, api::destroy_stream, stream_);
  }

  [[nodiscard]] void* native() const override { return stream_; }

  bool is_done() override {
    const Current current(gpu_);
    const bool done = gpu_.is_ready(api::query_stream(stream_), "a stream's work");
    const std::scoped_lock lock(failure_->mutex);
    if (failure_->error) std::rethrow_exception(std::exchange(failure_->error, nullptr));
    return done;
  }

  void record(detail::EventImpl& event) override {
    const Current current(gpu_);
    gpu_.call(api::record_event, GpuEvent::native(event), stream_);
  }

  void wait(detail::EventImpl& event) override {
    const Current current(gpu_);
    gpu_.call(api::wait_for_event, stream_, GpuEvent::native(event), 0);
  }

  void call(std::function<void()> function) override {
    const Current current(gpu_);
    api::CaptureStatus capture{};
    gpu_.call(api::get_capture_status, stream_, &capture);
    if (capture != api::not_capturing) {
      throw Unavailable(fmt::format("a graph of {} cannot wait for another back end", device().label()));
    }
    auto* pending = new HostCall{std::move(function), failure_};
    const api::Status result = api::call_host(stream_, HostCall::run, pending);
    if (result != api::success) delete pending;
    gpu_.check(result, api::call_host.name);
  }

  void copy(const BoxCopy& box) override {
    const Current current(gpu_);
    copy_by_engine(gpu_, box, stream_);
  }

  void copy_by_kernel(std::span<const BoxCopy> boxes) override {
    const Current current(gpu_);
    gpu::copy_by_kernel(gpu_, boxes, stream_);
  }

  void fill(void* to, std::byte value, std::size_t bytes) override {
    const Current current(gpu_);
    gpu_.call(api::fill, to, static_cast<int>(value), bytes, stream_);
  }

  void launch_gpu(const detail::GpuKernel& kernel, std::array<unsigned, 3> grid, std::span<void*> arguments) override {
    const Current current(gpu_);
    if (!gpu_.allow_shared_memory(kernel)) {
      throw DeviceError(fmt::format("{}: a kernel's {} bytes of dynamic shared memory and its static ones are too many",
                                    gpu_.label(), kernel.shared_bytes));
    }
    gpu_.launch(kernel, grid, arguments.data(), stream_);
  }

  std::unique_ptr<detail::Graph> capture(const Stream& self, const std::function<void()>& issue) override {
    const Current current(gpu_);
    // Relaxed mode, so that other devices' threads, and allocations on first use, do not invalidate the capture.
    gpu_.call(api::begin_capture, stream_, api::relaxed_capture);
    std::exception_ptr thrown;
    try {
      issue();
    } catch (...) {
      thrown = std::current_exception();
    }
    api::Graph graph = nullptr;
    const api::Status ended = api::end_capture(stream_, &graph);
    const auto destroy = [this](api::Graph done) { clean_up(gpu_, api::destroy_graph, done); };
    const std::unique_ptr<std::remove_pointer_t<api::Graph>, decltype(destroy)> owner(graph, destroy);
    if (thrown) {
      api::clear_error();
      std::rethrow_exception(thrown);
    }
    gpu_.check(ended, api::end_capture.name);
    return std::make_unique<GpuGraph>(self, graph);
  }

  void advise_placement(void* managed, std::size_t bytes, const Device& home,
                        std::span<const Device> readers) override {
    const Current current(gpu_);
    if (gpu_.attribute(api::has_concurrent_managed_access) == 0) return;
    std::vector<int> ordinals;
    for (const Device& reader : readers) ordinals.push_back(gpu_of(reader.impl()).ordinal());
    gpu_.place(managed, bytes, gpu_of(home.impl()).ordinal(), ordinals, stream_);
  }

 private:
  Gpu& gpu_;
  api::Stream stream_;
  bool owned_;
  std::shared_ptr<HostFailure> failure_ = std::make_shared<HostFailure>();
};

}  // namespace

std::unique_ptr<detail::StreamImpl> make_stream(const Device& device, const Partition& partition,
                                                Stream::Priority priority) {
  Gpu& gpu = gpu_of(device.impl());
  const Current current(gpu);
  int level = 0;
  if (priority == Stream::Priority::high) {
    int lowest = 0;
    gpu.call(api::get_priority_range, &lowest, &level);
  }
  api::Stream stream = nullptr;
  if (partition.create_stream) {
    stream = partition.create_stream(level);
  } else {
    gpu.call(api::create_stream, &stream, api::non_blocking, level);
  }
  return std::make_unique<GpuStream>(device, stream, /*owned=*/true);
}

std::unique_ptr<detail::StreamImpl> wrap_stream(const Device& device, api::Stream stream) {
  Gpu& gpu = gpu_of(device.impl());
  const Current current(gpu);
  int ordinal = 0;
  gpu.call(api::get_stream_device, stream, &ordinal);
  if (ordinal != gpu.ordinal()) {
    throw InputError(fmt::format("cannot wrap a stream of " YOKE_GPU_PREFIX ":{} for {}", ordinal, device.label()));
  }
  return std::make_unique<GpuStream>(device, stream, /*owned=*/false);
}

std::unique_ptr<detail::EventImpl> make_event(const Device& device, Event::Timing timing) {
  return std::make_unique<GpuEvent>(device, timing);
}

}  // namespace yoke::gpu
