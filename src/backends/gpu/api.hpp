#pragma once

// The runtime calls whose names in CUDA and HIP differ only in their prefix.

#include <string_view>
#include <tuple>

#include <vendor.hpp>  // of cuda/ or hip/, as the build chooses

namespace yoke::gpu::api {

using Status = YOKE_GPU_NAME(Error_t);
using Stream = YOKE_GPU_NAME(Stream_t);
using Event = YOKE_GPU_NAME(Event_t);
using Graph = YOKE_GPU_NAME(Graph_t);
using ExecutableGraph = YOKE_GPU_NAME(GraphExec_t);
using Pool = YOKE_GPU_NAME(MemPool_t);
using PoolProperties = YOKE_GPU_NAME(MemPoolProps);
using PoolAccess = YOKE_GPU_NAME(MemAccessDesc);
using Location = YOKE_GPU_NAME(MemLocation);
using PitchedPointer = YOKE_GPU_NAME(PitchedPtr);
using Copy3d = YOKE_GPU_NAME(Memcpy3DParms);
using CaptureStatus = YOKE_GPU_NAME(StreamCaptureStatus);
using KernelAttributes = YOKE_GPU_NAME(FuncAttributes);

inline constexpr auto success = YOKE_GPU_NAME(Success);
inline constexpr auto not_ready = YOKE_GPU_NAME(ErrorNotReady);
inline constexpr auto no_device = YOKE_GPU_NAME(ErrorNoDevice);
inline constexpr auto no_driver = YOKE_GPU_NAME(ErrorInsufficientDriver);
inline constexpr auto peer_already_enabled = YOKE_GPU_NAME(ErrorPeerAccessAlreadyEnabled);
inline constexpr auto any_direction = YOKE_GPU_NAME(MemcpyDefault);
inline constexpr auto attach_globally = YOKE_GPU_NAME(MemAttachGlobal);
inline constexpr auto pinned_pool = YOKE_GPU_NAME(MemAllocationTypePinned);
inline constexpr auto on_device = YOKE_GPU_NAME(MemLocationTypeDevice);
inline constexpr auto no_access = YOKE_GPU_NAME(MemAccessFlagsProtNone);
inline constexpr auto full_access = YOKE_GPU_NAME(MemAccessFlagsProtReadWrite);
inline constexpr auto non_blocking = YOKE_GPU_NAME(StreamNonBlocking);
inline constexpr auto timed_event = YOKE_GPU_NAME(EventDefault);
inline constexpr auto untimed_event = YOKE_GPU_NAME(EventDisableTiming);
inline constexpr auto not_capturing = YOKE_GPU_NAME(StreamCaptureStatusNone);
inline constexpr auto relaxed_capture = YOKE_GPU_NAME(StreamCaptureModeRelaxed);

/// A runtime function together with the vendor's name for it, which error messages quote.
template <class Function>
struct Call : Function {
  std::string_view name;
};
template <class Function>
Call(Function, const char*) -> Call<Function>;

#define YOKE_GPU_CALL(name)                                                            \
  yoke::gpu::api::Call {                                                               \
    [](auto... given) { return YOKE_GPU_NAME(name)(given...); }, YOKE_GPU_PREFIX #name \
  }

inline constexpr auto count_devices = YOKE_GPU_CALL(GetDeviceCount);
inline constexpr auto get_properties = YOKE_GPU_CALL(GetDeviceProperties);
inline constexpr auto get_attribute = YOKE_GPU_CALL(DeviceGetAttribute);
inline constexpr auto can_access_peer = YOKE_GPU_CALL(DeviceCanAccessPeer);
inline constexpr auto enable_peer_access = YOKE_GPU_CALL(DeviceEnablePeerAccess);

inline constexpr auto get_memory_info = YOKE_GPU_CALL(MemGetInfo);
inline constexpr auto allocate = YOKE_GPU_CALL(Malloc);
inline constexpr auto allocate_managed = YOKE_GPU_CALL(MallocManaged);
inline constexpr auto release = YOKE_GPU_CALL(Free);
inline constexpr auto create_pool = YOKE_GPU_CALL(MemPoolCreate);
inline constexpr auto destroy_pool = YOKE_GPU_CALL(MemPoolDestroy);
inline constexpr auto trim_pool = YOKE_GPU_CALL(MemPoolTrimTo);
inline constexpr auto set_pool_access = YOKE_GPU_CALL(MemPoolSetAccess);
inline constexpr auto allocate_from_pool = YOKE_GPU_CALL(MallocFromPoolAsync);
inline constexpr auto release_to_pool = YOKE_GPU_CALL(FreeAsync);

inline constexpr auto get_priority_range = YOKE_GPU_CALL(DeviceGetStreamPriorityRange);
inline constexpr auto create_stream = YOKE_GPU_CALL(StreamCreateWithPriority);
inline constexpr auto destroy_stream = YOKE_GPU_CALL(StreamDestroy);
inline constexpr auto get_stream_device = YOKE_GPU_CALL(StreamGetDevice);
inline constexpr auto query_stream = YOKE_GPU_CALL(StreamQuery);
inline constexpr auto wait_for_event = YOKE_GPU_CALL(StreamWaitEvent);
inline constexpr auto call_host = YOKE_GPU_CALL(LaunchHostFunc);
inline constexpr auto launch_kernel = YOKE_GPU_CALL(LaunchKernel);
inline constexpr auto get_kernel_attributes = YOKE_GPU_CALL(FuncGetAttributes);
inline constexpr auto copy = YOKE_GPU_CALL(MemcpyAsync);
inline constexpr auto copy_2d = YOKE_GPU_CALL(Memcpy2DAsync);
inline constexpr auto copy_3d = YOKE_GPU_CALL(Memcpy3DAsync);
inline constexpr auto fill = YOKE_GPU_CALL(MemsetAsync);

inline constexpr auto create_event = YOKE_GPU_CALL(EventCreateWithFlags);
inline constexpr auto destroy_event = YOKE_GPU_CALL(EventDestroy);
inline constexpr auto record_event = YOKE_GPU_CALL(EventRecord);
inline constexpr auto query_event = YOKE_GPU_CALL(EventQuery);
inline constexpr auto sync_event = YOKE_GPU_CALL(EventSynchronize);
inline constexpr auto get_elapsed_time = YOKE_GPU_CALL(EventElapsedTime);

inline constexpr auto begin_capture = YOKE_GPU_CALL(StreamBeginCapture);
inline constexpr auto end_capture = YOKE_GPU_CALL(StreamEndCapture);
inline constexpr auto get_capture_status = YOKE_GPU_CALL(StreamIsCapturing);
inline constexpr auto destroy_graph = YOKE_GPU_CALL(GraphDestroy);
inline constexpr auto instantiate_graph = YOKE_GPU_CALL(GraphInstantiateWithFlags);
inline constexpr auto destroy_executable = YOKE_GPU_CALL(GraphExecDestroy);
inline constexpr auto launch_graph = YOKE_GPU_CALL(GraphLaunch);

inline const char* describe(Status status) { return YOKE_GPU_NAME(GetErrorString)(status); }
inline Status last_error() { return YOKE_GPU_NAME(PeekAtLastError)(); }
/// Clears the runtime's last error, so that the user's own check does not find one that yoke has handled.
inline void clear_error() { std::ignore = YOKE_GPU_NAME(GetLastError)(); }

}  // namespace yoke::gpu::api
