#pragma once

// A strict fake of the CUDA or HIP calls that the GPU back end makes. It follows NVIDIA's documentation on:
//
// - The current device: a stack of contexts for each thread. New objects belong to the current device. A launch fails
//   in a stream of another device, and a copy does not.
// - Peer access: directed, and granted for each pool. A kernel without it causes a sticky illegal address, and a copy
//   without it quietly goes through the host.
// - Pools: a GPU may have none. A new one can inherit the peers of one that was destroyed.
// - Shared memory: a kernel's static and dynamic parts share one limit.
// - Older drivers: asking for a call of a later version is an invalid value.
// - Events: recording needs a stream of the event's device, timing needs two events of one device, and any stream may
//   wait for any event.
// - Failing calls: a runtime call's error stays for cudaGetLastError. A destroying call that fails still destroys.
//
// As HIP it differs where ROCm's source does: device 0 is current until another is set, access to a pool cannot be
// revoked and goes to the latest peer alone, any memory has a device pointer, and kernels from modules have calls of
// their own.
//
// Work runs as it is issued, or when its graph is launched; finding missing waits is the job of `sim`.

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "backends/gpu/api.hpp"
#include "backends/gpu/kernels.hpp"

#define GPU YOKE_GPU_NAME

#ifdef __HIP_PLATFORM_AMD__
#define BY_VENDOR(cuda, hip) hip
#else
#include <cuda.h>
#define BY_VENDOR(cuda, hip) cuda
#endif

struct CUgreenCtx_st;  // NOLINT(readability-identifier-naming)

namespace fake {

inline constexpr bool is_hip = BY_VENDOR(false, true);

using Status = GPU(Error_t);
using Work = std::function<void()>;
using Pair = std::pair<int, int>;  ///< a device, and the device whose memory it uses

struct Setup {
  std::vector<int> visible{0, 1, 2};  ///< the physical number of each ordinal; it is the first byte of the UUID
  Status start = GPU(Success);
  std::set<Pair> without_access;
  std::set<Pair> refusing_access;  ///< advertised, yet enabling fails
  bool joins_groups = true;        ///< whether one green context may have several groups of multiprocessors
  unsigned driver_version = BY_VENDOR(CUDA_VERSION, 0);
  bool has_pools = true;
  int shared_bytes = is_hip ? 64 << 10 : 227 << 10;  ///< the most for a block
  bool has_serial_numbers = true;
  bool are_slices = false;  ///< of one card: MIG's have one PCI address, and an MI300's one UUID
};

inline constexpr std::size_t memory_bytes = std::size_t{256} << 20;
inline constexpr int multiprocessors = 132;

struct Kernel {
  /// Copies the arguments, and notes the pointers that the kernel will use.
  std::function<Work(unsigned blocks, void** arguments, std::vector<const void*>& pointers)> prepare;
  int static_shared_bytes = 0;
  std::map<int, int> shared_limits;  ///< by device, where raised
};

struct Allocation {
  std::size_t bytes;
  int device;
  GPU(MemoryType) type;
  GPU(MemPool_t) pool;
};

struct State {
  Setup setup;
  std::size_t calls = 0;
  std::size_t failing_call = 0;  ///< counted from 1
  std::string failed;            ///< the name of that call, once it has failed
  std::vector<std::string> misuses;
  std::size_t hidden_stagings = 0;  ///< copies that the driver had to take through the host
  bool busy = false;                ///< work was issued, and the next query reports it as not done
  bool stalled = false;             ///< queries never report that work is done
  std::set<int> faulted;
  std::set<Pair> enabled_access;  ///< to memory outside pools
  std::set<int> recycled_peers;   ///< of the last pool that was destroyed

  std::map<const void*, std::string> objects;  ///< the kind of each live handle
  std::map<int, int> retains;
  std::map<const std::byte*, Allocation> allocations;
  std::map<int, std::size_t> used_bytes;
  std::map<int, std::size_t> unreturned_bytes;  ///< freed to pools, which hold them until a synchronising call
};

/// For the test's own thread, while no other makes calls.
State& state();
void reset(const Setup& setup = {});
/// What is still alive, and each misuse. Empty after a correct program.
std::string complaints();

yoke::gpu::Kernels box_kernels();

/// Like setting the device, but retains nothing; -1 is no context.
void set_current(int device);
int current();

// The rest is for the fake's own files.

std::recursive_mutex& mutex();
std::vector<int>& context_stack();
Status& last_error();

enum class Needs { nothing, context };

/// Counts a call, and tells whether it is to fail before it does anything.
Status begin_call(const char* name, Needs needs);

Status runtime_call(const char* name, Needs needs, const auto& body) {
  const std::scoped_lock lock(mutex());
  Status result = begin_call(name, needs);
  if (result == GPU(Success)) result = body();
  if (result != GPU(Success)) last_error() = result;
  return result;
}

/// Does its work even when it reports a failure, since no caller could try again.
Status final_call(const char* name, const auto& body) {
  const std::scoped_lock lock(mutex());
  const Status result = body();
  return runtime_call(name, Needs::context, [result] { return result; });
}

template <class Object>
Status create(Object** handle, const char* kind, Object object) {
  *handle = new Object(std::move(object));
  state().objects[*handle] = kind;
  return GPU(Success);
}

/// Notes a misuse if not.
bool is_alive(const void* handle);

template <class Object>
Status destroy(Object* handle) {
  if (!is_alive(handle)) return GPU(ErrorInvalidResourceHandle);
  state().objects.erase(handle);
  delete handle;
  return GPU(Success);
}

int count();
bool is_device(int ordinal);
Kernel& kernel_at(const void* function);
/// The most dynamic shared memory that it may have now.
int shared_limit(const void* function);

Status allocate(void** data, const Allocation& allocation);
Status release(void* data, bool on_host);
const Allocation* find_allocation(const void* pointer);
bool can_reach(int device, const void* pointer);
/// Runs `work`, or adds it to the graph that the stream is capturing.
Status submit(GPU(Stream_t) stream, const Work& work);
int device_of(GPU(Stream_t) stream);
void return_freed_memory();

#ifndef __HIP_PLATFORM_AMD__
/// The two APIs number their errors alike.
CUresult driver_call(const char* name, const auto& body) {
  const std::scoped_lock lock(mutex());
  const cudaError_t result = begin_call(name, Needs::nothing);
  return result == cudaSuccess ? body() : static_cast<CUresult>(result);
}

/// Those of virtual memory management. For any other name, a call that is not supported.
void* vmm_call(std::string_view name);
#endif

}  // namespace fake

// The vendor's headers leave these types incomplete.
// NOLINTBEGIN(readability-identifier-naming)
struct BY_VENDOR(CUgraph_st, ihipGraph) {
  std::vector<fake::Work> work;
  std::vector<GPU(Stream_t)> streams;  ///< that capture into it
};
struct BY_VENDOR(CUgraphExec_st, hipGraphExec) {
  std::vector<fake::Work> work;
};
struct CUgreenCtx_st {
  int device;
  int streams = 0;
};
struct BY_VENDOR(CUstream_st, ihipStream_t) {
  int device;
  int priority = 0;
  CUgreenCtx_st* partition = nullptr;
  GPU(Graph_t) capture = nullptr;
  std::vector<unsigned> compute_units;  ///< its mask, if it has one
};
struct BY_VENDOR(CUevent_st, ihipEvent_t) {
  int device;
  bool timed;
  std::size_t recorded_at = 0;
  GPU(Graph_t) capture = nullptr;
};
struct BY_VENDOR(CUmemPoolHandle_st, ihipMemPoolHandle_t) {
  int device;
  std::set<int> peers;
};
// NOLINTEND(readability-identifier-naming)
