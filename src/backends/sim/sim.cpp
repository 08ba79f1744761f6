#include <algorithm>
#include <exception>
#include <set>

#include <fmt/core.h>

#include <yoke/core/printable.hpp>

#include "backends/sim/sim.hpp"
#include "backends/sim/stream.hpp"
#include "runtime/host.hpp"

namespace yoke::sim {
namespace {

constexpr std::size_t default_memory_bytes = std::size_t{16} << 30;
constexpr int processors = 4;  // so that callers divide their kernels into tasks, whose order can be shuffled

std::vector<std::size_t> capacities(const Machine& machine, const SimOptions& options) {
  std::vector<std::size_t> bytes;
  for (int index = 0; index < machine.size(); ++index) {
    const std::size_t stated = options.memory_bytes > 0 ? options.memory_bytes : machine.device(index).memory_bytes;
    bytes.push_back(stated > 0 ? stated : default_memory_bytes);
  }
  return bytes;
}

std::shared_ptr<Block> allocate_block(const detail::DeviceImpl& device, std::size_t bytes, MemoryKind kind) {
  return world_of(device).heap().allocate(bytes, kind == MemoryKind::pinned ? -1 : index_of(device),
                                          device.info().label);
}

/// Allocating and freeing count as writes, so a use in another stream must be ordered between the two.
class SimPool final : public detail::PoolImpl {
 public:
  SimPool(const Device& device, MemoryKind kind) : PoolImpl(device, kind), world_(world_of(device.impl())) {}

  ~SimPool() override {
    for (const int peer : peers_) world_.disconnect(peer, index_of(device().impl()));
  }

  void* allocate(std::size_t bytes, detail::StreamImpl& stream) override {
    const std::shared_ptr<Block> block = allocate_block(device().impl(), bytes, kind());
    if (!block) return nullptr;
    write_all("its allocation", block, stream);
    return block->data.get();
  }

  void release(void* data, std::size_t /*bytes*/, detail::StreamImpl& stream) override {
    try {
      write_all("freeing", world_.heap().release(data), stream, /*check=*/std::uncaught_exceptions() == 0);
    } catch (const SimViolation& violation) {
      world_.scheduler().defer(violation.what());
    }
  }

 private:
  void write_all(const char* name, const std::shared_ptr<Block>& block, detail::StreamImpl& stream, bool check = true) {
    Work work{.name = name, .run = [block] {}};  // also keeps the memory for kernels that declare no accesses
    if (check) work.accesses.push_back({Region(block->data.get(), {}, {block->bytes}), /*writes=*/true, block});
    world_.scheduler().issue(timeline_of(stream), std::move(work));
  }

  void set_access(detail::DeviceImpl& peer, bool enabled) override {
    if (enabled) {
      world_.connect(index_of(peer), index_of(device().impl()));
      peers_.insert(index_of(peer));
    } else {
      world_.disconnect(index_of(peer), index_of(device().impl()));
      peers_.erase(index_of(peer));
    }
  }

  World& world_;
  std::set<int> peers_;
};

class SimDevice final : public detail::DeviceImpl {
 public:
  SimDevice(World& world, int index) : DeviceImpl(world, describe(world, index)), world_(world), index_(index) {}

  [[nodiscard]] int index() const { return index_; }

  std::size_t free_bytes() override {
    const std::size_t unused = world_.heap().free_bytes(index_);
    return detail::host_has_room_for(unused) ? unused : detail::host_available_bytes();
  }

  bool has_peer_access_to(DeviceImpl& owner) override {
    return world_.machine().link(index_, index_of(owner)).peer_access;
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    const std::shared_ptr<Block> block = allocate_block(*this, bytes, kind);
    return block ? block->data.get() : nullptr;
  }

  void release(void* data, std::size_t /*bytes*/, MemoryKind /*kind*/) override {
    const std::shared_ptr<Block> block = world_.heap().release(data);
    // Skip the check during unwinding: the exception has bypassed the program's syncs, and is the error worth
    // reporting.
    if (std::uncaught_exceptions() == 0) world_.scheduler().check_unused(*block);
  }

  std::unique_ptr<detail::PoolImpl> make_pool(MemoryKind kind) override {
    return std::make_unique<SimPool>(handle(), kind);
  }
  std::unique_ptr<detail::StreamImpl> make_stream(Stream::Priority /*priority*/) override {
    return sim::make_stream(handle());
  }
  std::unique_ptr<detail::EventImpl> make_event(Event::Timing /*timing*/) override { return sim::make_event(handle()); }

 private:
  static DeviceInfo describe(World& world, int index) {
    const MachineDevice& device = world.machine().device(index);
    // A UUID from the topology file is ignored, because equal UUIDs mean shared memory, and a simulated device shares
    // none.
    return {.backend = "sim",
            .label = fmt::format("sim:{}", index),
            .name = fmt::format("simulated {}", printable(device.name.empty() ? "GPU" : device.name)),
            .uuid = fmt::format("SIM-{}", index),
            .pci_address = printable(device.pci_address),
            .numa_node = device.numa_node,
            .memory_bytes = world.heap().free_bytes(index),
            .processors = processors,
            .modelled_time = true,
            .has_own_memory = true};
  }

  World& world_;
  int index_;
};

}  // namespace

World::World(Machine machine, SimOptions options)
    : machine_(std::move(machine)),
      options_(std::move(options)),
      heap_(capacities(machine_, options_)),
      scheduler_(machine_, options_.seed),
      connections_(machine_.size()) {}

const LinkFault* World::fault(int from, int to, LinkFault::Mechanism mechanism, std::size_t bytes) const {
  const auto found = std::ranges::find_if(options_.faults, [&](const LinkFault& fault) {
    return fault.from == from && fault.to == to && fault.effect != LinkFault::Effect::refuse &&
           (fault.mechanism == mechanism || fault.mechanism == LinkFault::Mechanism::any) && bytes > fault.after_bytes;
  });
  return found == options_.faults.end() ? nullptr : &*found;
}

void World::connect(int peer, int owner) {
  const auto refuse = [&](const std::string& cause) {
    throw DeviceError(fmt::format("sim:{}: enabling access from sim:{} failed: {}", owner, peer, cause));
  };
  for (const LinkFault& fault : options_.faults) {
    if (fault.effect == LinkFault::Effect::refuse && fault.from == peer && fault.to == owner)
      refuse("a simulated fault");
  }
  const std::scoped_lock lock(peers_mutex_);
  for (const int device : {peer, owner}) {
    if (options_.peer_limit && !connections_[peer].contains(owner) &&
        std::ssize(connections_[device]) >= *options_.peer_limit) {
      refuse(fmt::format("sim:{} has reached its limit of {} peers", device, *options_.peer_limit));
    }
  }
  ++connections_[peer][owner];
  ++connections_[owner][peer];
}

void World::disconnect(int peer, int owner) {
  const std::scoped_lock lock(peers_mutex_);
  if (--connections_[peer][owner] == 0) connections_[peer].erase(owner);
  if (--connections_[owner][peer] == 0) connections_[owner].erase(peer);
}

std::shared_ptr<World> open(const Machine& machine, const SimOptions& options) {
  for (const LinkFault& fault : options.faults) {
    const auto [low, high] = std::minmax(fault.from, fault.to);
    if (low < 0 || high >= machine.size() || low == high) {
      throw InputError(fmt::format("a machine of {} devices has no link from {} to {} to put a fault on",
                                   machine.size(), fault.from, fault.to));
    }
  }
  auto world = std::make_shared<World>(machine, options);
  for (int index = 0; index < machine.size(); ++index) world->add(std::make_unique<SimDevice>(*world, index));
  return world;
}

World& world_of(const detail::DeviceImpl& device) { return static_cast<World&>(device.backend()); }

int index_of(const detail::DeviceImpl& device) { return static_cast<const SimDevice&>(device).index(); }

}  // namespace yoke::sim
