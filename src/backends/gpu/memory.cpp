#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "backends/gpu/memory.hpp"

namespace yoke::gpu {
namespace {

// How long to wait for queued frees. The wait is bounded because the work ahead of them may be waiting for the caller.
constexpr Seconds patience(1);

/// Null if `try_allocate` runs out of memory even once the queued frees have happened.
void* allocate_by(Gpu& gpu, std::string_view name, const auto& try_allocate) {
  for (const Seconds wait : {Seconds::zero(), patience}) {
    gpu.settle_frees(wait);
    void* data = nullptr;
    const api::Status result = try_allocate(&data);
    if (result != api::out_of_memory) {
      gpu.check(result, name);
      return data;
    }
    api::clear_error();
  }
  return nullptr;
}

api::Stream native(const detail::StreamImpl& stream) { return static_cast<api::Stream>(stream.native()); }

api::Location location_of(const Gpu& gpu) { return {.type = api::on_device, .id = gpu.ordinal()}; }

/// Keeps the default release threshold of zero, so it holds no memory that is not in use.
class DevicePool final : public detail::PoolImpl {
 public:
  explicit DevicePool(const Device& device) : PoolImpl(device, MemoryKind::device), gpu_(gpu_of(device.impl())) {
    const Current current(gpu_);
    const api::PoolProperties properties{.allocType = api::pinned_pool, .location = location_of(gpu_)};
    api::Pool pool = nullptr;
    gpu_.call(api::create_pool, &pool, &properties);
    pool_.reset(pool, [&gpu = gpu_](api::Pool done) { clean_up(gpu, api::destroy_pool, done); });
  }

  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;

  /// Revokes the peers' access first. The driver reuses a pool's handle, and the next pool would inherit these peers.
  ~DevicePool() override {
    detail::report_failure_of([this] {
      std::vector<Gpu*> users(peers_.begin(), peers_.end());
      if (!users.empty()) users.push_back(&gpu_);
      for (Gpu* user : users) {  // its kernels may be using memory whose free is still queued
        const Current current(*user);
        user->settle_frees(patience);
      }
    });
    for (const Gpu* peer : peers_)
      clean_up(gpu_, [&] { gpu_.check(give_access(*peer, false), "revoking access to a pool"); });
  }

  void* allocate(std::size_t bytes, detail::StreamImpl& stream) override {
    if (bytes > device().info().memory_bytes) return nullptr;  // spares the driver a slow attempt
    Gpu& issuer = gpu_of(stream.device().impl());
    const Current current(issuer);
    return allocate_by(issuer, api::allocate_from_pool.name,
                       [&](void** data) { return api::allocate_from_pool(data, bytes, pool_.get(), native(stream)); });
  }

  void release(void* data, std::size_t /*bytes*/, detail::StreamImpl& stream) override {
    Gpu& issuer = gpu_of(stream.device().impl());
    clean_up(issuer, [&] { issuer.call(api::release_to_pool, data, native(stream)); });
    const Current current(issuer);
    issuer.note_free(native(stream), pool_);
  }

 private:
  void set_access(detail::DeviceImpl& peer, bool enabled) override {
    const Current current(gpu_);
    gpu_.check(give_access(gpu_of(peer), enabled),
               fmt::format("{} access from {}", enabled ? "enabling" : "disabling", peer.info().label));
    std::erase(peers_, &gpu_of(peer));
    if (enabled) peers_.push_back(&gpu_of(peer));
  }

  api::Status give_access(const Gpu& peer, bool enabled) {
    const api::PoolAccess access{location_of(peer), enabled ? api::full_access : api::no_access};
    return api::set_pool_access(pool_.get(), &access, 1);
  }

  Gpu& gpu_;
  std::shared_ptr<std::remove_pointer_t<api::Pool>> pool_;
  std::vector<Gpu*> peers_;
};

/// A pool whose `release` waits for the stream and then frees. It is used where stream-ordered allocation is missing:
/// for pinned and managed memory in CUDA 12, for all memory on a vGPU, and on ROCm, whose pools peers cannot share.
class BlockingPool final : public detail::PoolImpl {
 public:
  using PoolImpl::PoolImpl;

  void* allocate(std::size_t bytes, detail::StreamImpl& /*stream*/) override {
    return device().impl().allocate(bytes, kind());
  }

  void release(void* data, std::size_t bytes, detail::StreamImpl& stream) override {
    bool hung = false;
    detail::report_failure_of([&] { hung = !stream.finish(timeout()); });
    if (hung) throw Timeout(stream.device().label() + " has hung, so memory that it may be using was not freed");
    device().impl().release(data, bytes, kind());
  }

 private:
  /// Without pools, peer access covers all of a GPU's memory. Other code may rely on it too, so it is never revoked.
  void set_access(detail::DeviceImpl& peer, bool enabled) override {
    if (!enabled) return;
    Gpu& owner = gpu_of(device().impl());
    const Current has_a_context(owner);
    const Current current(gpu_of(peer));
    const api::Status result = api::enable_peer_access(owner.ordinal(), 0);
    if (result != api::peer_already_enabled)
      return owner.check(result, fmt::format("enabling access from {}", peer.info().label));
    api::clear_error();
  }
};

}  // namespace

std::size_t free_bytes(Gpu& gpu) {
  const Current current(gpu);
  gpu.settle_frees(patience);
  std::size_t free = 0;
  std::size_t total = 0;
  gpu.call(api::get_memory_info, &free, &total);
  return free;
}

void* allocate(Gpu& gpu, std::size_t bytes, MemoryKind kind) {
  const Current current(gpu);
  return allocate_by(gpu, "allocating memory", [&](void** data) {
    if (kind == MemoryKind::pinned) return api::allocate_pinned(data, bytes);
    if (kind == MemoryKind::managed) return api::allocate_managed(data, bytes, api::attach_globally);
    return api::allocate(data, bytes);
  });
}

void release(Gpu& gpu, void* data, MemoryKind kind) {
  clean_up(gpu, [&] {
    gpu.check(kind == MemoryKind::pinned ? api::release_pinned(data) : api::release(data), "freeing memory");
  });
}

std::unique_ptr<detail::PoolImpl> make_pool(const Device& device, MemoryKind kind) {
  if (kind == MemoryKind::device && api::shares_pools && gpu_of(device.impl()).attribute(api::has_pools) != 0)
    return std::make_unique<DevicePool>(device);
  return std::make_unique<BlockingPool>(device, kind);
}

}  // namespace yoke::gpu
