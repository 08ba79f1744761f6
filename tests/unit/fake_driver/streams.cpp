// Streams, events, kernels and graphs.

#include <algorithm>
#include <utility>

#include "unit/fake_driver/fake.hpp"

namespace fake {
namespace {

Status progress(int device) {
  if (state().faulted.contains(device)) return GPU(ErrorIllegalAddress);
  return std::exchange(state().busy, false) || state().stalled ? GPU(ErrorNotReady) : GPU(Success);
}

}  // namespace

Kernel& kernel_at(const void* function) { return *static_cast<Kernel*>(const_cast<void*>(function)); }

int shared_limit(const void* function) {
  Kernel& kernel = kernel_at(function);
  return kernel.shared_limits
      .try_emplace(current(), (is_hip ? state().setup.shared_bytes : 48 << 10) - kernel.static_shared_bytes)
      .first->second;
}

int device_of(GPU(Stream_t) stream) { return is_alive(stream) ? stream->device : -1; }

Status submit(GPU(Stream_t) stream, const Work& work) {
  if (!is_alive(stream)) return GPU(ErrorInvalidResourceHandle);
  if (stream->capture != nullptr) {
    stream->capture->work.push_back(work);
  } else {
    state().busy = true;
    work();
  }
  return GPU(Success);
}

}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
Status GPU(DeviceGetStreamPriorityRange)(int* least, int* greatest) {
  return runtime_call(__func__, Needs::context, [&] {
    *least = 0;
    *greatest = -5;
    return GPU(Success);
  });
}

Status GPU(StreamCreateWithPriority)(GPU(Stream_t) * stream, unsigned flags, int priority) {
  return runtime_call(__func__, Needs::context, [&] {
    if (flags != GPU(StreamNonBlocking)) state().misuses.emplace_back("a stream that waits for the default stream");
    return create(stream, "stream", {current(), priority});
  });
}

Status GPU(StreamDestroy)(GPU(Stream_t) stream) {
  return final_call(__func__, [&] {
    if (is_alive(stream) && stream->partition != nullptr && is_alive(stream->partition)) --stream->partition->streams;
    if (is_alive(stream) && stream->capture != nullptr) std::erase(stream->capture->streams, stream);
    return destroy(stream);
  });
}

Status GPU(StreamGetDevice)(GPU(Stream_t) stream, int* device) {
  return runtime_call(__func__, Needs::context,
                      [&] { return (*device = device_of(stream)) >= 0 ? GPU(Success) : GPU(ErrorInvalidValue); });
}

Status GPU(StreamQuery)(GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream)) return GPU(ErrorInvalidResourceHandle);
    if (stream->capture != nullptr) return GPU(ErrorStreamCaptureUnsupported);
    return progress(stream->device);
  });
}

Status GPU(StreamWaitEvent)(GPU(Stream_t) stream, GPU(Event_t) event, unsigned /*flags*/) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream) || !is_alive(event)) return GPU(ErrorInvalidResourceHandle);
    if (event->capture == stream->capture || event->recorded_at == 0) return GPU(Success);
    if (stream->capture != nullptr || !is_alive(event->capture)) return GPU(ErrorStreamCaptureIsolation);
    stream->capture = event->capture;
    stream->capture->streams.push_back(stream);
    return GPU(Success);
  });
}

Status GPU(LaunchHostFunc)(GPU(Stream_t) stream, GPU(HostFn_t) function, void* argument) {
  const Status result = runtime_call(__func__, Needs::context, [&] { return submit(stream, [] {}); });
  if (result == GPU(Success)) function(argument);  // outside the lock, as it may wait for a thread that makes calls
  return result;
}

Status GPU(EventCreateWithFlags)(GPU(Event_t) * event, unsigned flags) {
  return runtime_call(__func__, Needs::context,
                      [&] { return create(event, "event", {current(), (flags & GPU(EventDisableTiming)) == 0}); });
}

Status GPU(EventDestroy)(GPU(Event_t) event) {
  return final_call(__func__, [&] { return destroy(event); });
}

Status GPU(EventRecord)(GPU(Event_t) event, GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(event) || event->device != device_of(stream)) return GPU(ErrorInvalidResourceHandle);
    event->recorded_at = state().calls;
    event->capture = stream->capture;
    return GPU(Success);
  });
}

Status GPU(EventQuery)(GPU(Event_t) event) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(event)) return GPU(ErrorInvalidResourceHandle);
    return event->capture != nullptr ? GPU(ErrorCapturedEvent) : progress(event->device);
  });
}

Status GPU(EventSynchronize)(GPU(Event_t) event) {
  return runtime_call(__func__, Needs::context, [&] {
    if (state().stalled) state().misuses.emplace_back("waited without a deadline");
    return_freed_memory();
    return is_alive(event) ? GPU(Success) : GPU(ErrorInvalidResourceHandle);
  });
}

Status GPU(EventElapsedTime)(float* milliseconds, GPU(Event_t) start, GPU(Event_t) stop) {
  return runtime_call(__func__, Needs::context, [&] {
    for (GPU(Event_t) event : {start, stop}) {
      if (!is_alive(event) || !event->timed || event->recorded_at == 0 || event->device != start->device) {
        return GPU(ErrorInvalidResourceHandle);
      }
    }
    *milliseconds = static_cast<float>(stop->recorded_at) - static_cast<float>(start->recorded_at);
    return GPU(Success);
  });
}

Status GPU(FuncGetAttributes)(GPU(FuncAttributes) * attributes, const void* function) {
  return runtime_call(__func__, Needs::context, [&] {
    attributes->maxDynamicSharedSizeBytes = shared_limit(function);
    attributes->sharedSizeBytes = kernel_at(function).static_shared_bytes;
    return GPU(Success);
  });
}

Status GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(int* blocks, const void* function, int threads,
                                                      std::size_t shared_bytes) {
  return runtime_call(__func__, Needs::context, [&] {
    *blocks = std::cmp_greater(shared_bytes, shared_limit(function)) ? 0 : 2048 / threads;
    return GPU(Success);
  });
}

Status GPU(LaunchKernel)(const void* function, dim3 grid, dim3 /*block*/, void** arguments, std::size_t shared_bytes,
                         GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (device_of(stream) != current()) return GPU(ErrorInvalidResourceHandle);
    if (grid.x == 0) return GPU(ErrorInvalidConfiguration);
    if (std::cmp_greater(shared_bytes, shared_limit(function))) return GPU(ErrorInvalidValue);
    std::vector<const void*> pointers;
    const Work work = kernel_at(function).prepare(grid.x, arguments, pointers);
    return submit(stream, [work, pointers, device = current()] {
      if (std::ranges::all_of(pointers, [&](const void* pointer) { return can_reach(device, pointer); })) {
        work();
      } else {
        state().faulted.insert(device);
      }
    });
  });
}

Status GPU(StreamBeginCapture)(GPU(Stream_t) stream, GPU(StreamCaptureMode) /*mode*/) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream) || stream->capture != nullptr) return GPU(ErrorIllegalState);
    return create(&stream->capture, "graph", {.streams = {stream}});
  });
}

Status GPU(StreamIsCapturing)(GPU(Stream_t) stream, GPU(StreamCaptureStatus) * status) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream)) return GPU(ErrorInvalidResourceHandle);
    *status = stream->capture != nullptr ? GPU(StreamCaptureStatusActive) : GPU(StreamCaptureStatusNone);
    return GPU(Success);
  });
}

Status GPU(StreamEndCapture)(GPU(Stream_t) stream, GPU(Graph_t) * graph) {
  const std::scoped_lock lock(mutex());
  *graph = nullptr;
  const Status result = final_call(__func__, [&] {
    if (!is_alive(stream) || stream->capture == nullptr) return GPU(ErrorIllegalState);
    *graph = stream->capture;
    for (GPU(Stream_t) member : (*graph)->streams) member->capture = nullptr;
    return GPU(Success);
  });
  if (result != GPU(Success) && *graph != nullptr) std::ignore = destroy(std::exchange(*graph, nullptr));
  return result;
}

Status GPU(GraphDestroy)(GPU(Graph_t) graph) {
  return final_call(__func__, [&] { return destroy(graph); });
}

Status GPU(GraphInstantiateWithFlags)(GPU(GraphExec_t) * executable, GPU(Graph_t) graph, unsigned long long /*flags*/) {
  return runtime_call(__func__, Needs::context, [&] {
    return is_alive(graph) ? create(executable, "executable graph", {graph->work}) : GPU(ErrorInvalidValue);
  });
}

Status GPU(GraphExecDestroy)(GPU(GraphExec_t) executable) {
  return final_call(__func__, [&] { return destroy(executable); });
}

Status GPU(GraphLaunch)(GPU(GraphExec_t) executable, GPU(Stream_t) stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(executable)) return GPU(ErrorInvalidValue);
    return submit(stream, [work = executable->work] {
      for (const Work& node : work) node();
    });
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
