// Streams, events, kernels and graphs.

#include <algorithm>
#include <utility>

#include "unit/fake_cuda/fake.hpp"

namespace fake {
namespace {

Kernel& kernel_at(const void* function) { return *static_cast<Kernel*>(const_cast<void*>(function)); }

int shared_limit(const void* function) {
  Kernel& kernel = kernel_at(function);
  return kernel.shared_limits.try_emplace(current(), (48 << 10) - kernel.static_shared_bytes).first->second;
}

cudaError_t progress(int device) {
  if (state().faulted.contains(device)) return cudaErrorIllegalAddress;
  return std::exchange(state().busy, false) || state().stalled ? cudaErrorNotReady : cudaSuccess;
}

}  // namespace

int device_of(cudaStream_t stream) { return is_alive(stream) ? stream->device : -1; }

cudaError_t submit(cudaStream_t stream, const Work& work) {
  if (!is_alive(stream)) return cudaErrorInvalidResourceHandle;
  if (stream->capture != nullptr) {
    stream->capture->work.push_back(work);
  } else {
    state().busy = true;
    work();
  }
  return cudaSuccess;
}

}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return runtime_call(__func__, Needs::context, [&] {
    *least = 0;
    *greatest = -5;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return runtime_call(__func__, Needs::context, [&] {
    if (flags != cudaStreamNonBlocking) state().misuses.emplace_back("a stream that waits for the default stream");
    return create(stream, "stream", {current(), priority});
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return final_call(__func__, [&] {
    if (is_alive(stream) && stream->partition != nullptr && is_alive(stream->partition)) --stream->partition->streams;
    if (is_alive(stream) && stream->capture != nullptr) std::erase(stream->capture->streams, stream);
    return destroy(stream);
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return runtime_call(__func__, Needs::context,
                      [&] { return (*device = device_of(stream)) >= 0 ? cudaSuccess : cudaErrorInvalidValue; });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream)) return cudaErrorInvalidResourceHandle;
    if (stream->capture != nullptr) return cudaErrorStreamCaptureUnsupported;
    return progress(stream->device);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream) || !is_alive(event)) return cudaErrorInvalidResourceHandle;
    if (event->capture == stream->capture || event->recorded_at == 0) return cudaSuccess;
    if (stream->capture != nullptr || !is_alive(event->capture)) return cudaErrorStreamCaptureIsolation;
    stream->capture = event->capture;
    stream->capture->streams.push_back(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  const cudaError_t result = runtime_call(__func__, Needs::context, [&] { return submit(stream, [] {}); });
  if (result == cudaSuccess) function(argument);  // outside the lock, as it may wait for a thread that makes calls
  return result;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call(__func__, Needs::context,
                      [&] { return create(event, "event", {current(), (flags & cudaEventDisableTiming) == 0}); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return final_call(__func__, [&] { return destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(event) || event->device != device_of(stream)) return cudaErrorInvalidResourceHandle;
    event->recorded_at = state().calls;
    event->capture = stream->capture;
    return cudaSuccess;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(event)) return cudaErrorInvalidResourceHandle;
    return event->capture != nullptr ? cudaErrorCapturedEvent : progress(event->device);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call(__func__, Needs::context, [&] {
    if (state().stalled) state().misuses.emplace_back("waited without a deadline");
    return_freed_memory();
    return is_alive(event) ? cudaSuccess : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return runtime_call(__func__, Needs::context, [&] {
    for (cudaEvent_t event : {start, stop}) {
      if (!is_alive(event) || !event->timed || event->recorded_at == 0 || event->device != start->device) {
        return cudaErrorInvalidResourceHandle;
      }
    }
    *milliseconds = static_cast<float>(stop->recorded_at) - static_cast<float>(start->recorded_at);
    return cudaSuccess;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return runtime_call(__func__, Needs::context, [&] {
    attributes->maxDynamicSharedSizeBytes = shared_limit(function);
    attributes->sharedSizeBytes = kernel_at(function).static_shared_bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return runtime_call(__func__, Needs::context, [&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
        value + kernel_at(function).static_shared_bytes > state().setup.shared_bytes)
      return cudaErrorInvalidValue;
    kernel_at(function).shared_limits[current()] = value;
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          std::size_t shared_bytes) {
  return runtime_call(__func__, Needs::context, [&] {
    *blocks = std::cmp_greater(shared_bytes, shared_limit(function)) ? 0 : 2048 / threads;
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 /*block*/, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (device_of(stream) != current()) return cudaErrorInvalidResourceHandle;
    if (grid.x == 0) return cudaErrorInvalidConfiguration;
    if (std::cmp_greater(shared_bytes, shared_limit(function))) return cudaErrorInvalidValue;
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

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream) || stream->capture != nullptr) return cudaErrorIllegalState;
    return create(&stream->capture, "graph", {.streams = {stream}});
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(stream)) return cudaErrorInvalidResourceHandle;
    *status = stream->capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::scoped_lock lock(mutex());
  *graph = nullptr;
  const cudaError_t result = final_call(__func__, [&] {
    if (!is_alive(stream) || stream->capture == nullptr) return cudaErrorIllegalState;
    *graph = stream->capture;
    for (cudaStream_t member : (*graph)->streams) member->capture = nullptr;
    return cudaSuccess;
  });
  if (result != cudaSuccess && *graph != nullptr) destroy(std::exchange(*graph, nullptr));
  return result;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return final_call(__func__, [&] { return destroy(graph); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return runtime_call(__func__, Needs::context, [&] {
    return is_alive(graph) ? create(executable, "executable graph", {graph->work}) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return final_call(__func__, [&] { return destroy(executable); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, Needs::context, [&] {
    if (!is_alive(executable)) return cudaErrorInvalidValue;
    return submit(stream, [work = executable->work] {
      for (const Work& node : work) node();
    });
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
