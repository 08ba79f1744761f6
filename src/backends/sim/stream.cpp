#include <algorithm>
#include <cstring>
#include <numeric>

#include <fmt/core.h>

#include "backends/sim/damage.hpp"
#include "backends/sim/sim.hpp"
#include "backends/sim/stream.hpp"
#include "runtime/boxes.hpp"
#include "runtime/floating_point.hpp"
#include "runtime/registry.hpp"

namespace yoke::sim {
namespace {

using Mechanism = LinkFault::Mechanism;

/// A point in one timeline.
struct Mark {
  bool await(Scheduler& scheduler, bool blocking, bool forget_error) const {
    const bool done = blocking ? scheduler.finish(point) : scheduler.poll(point);
    scheduler.rethrow(timeline, point, forget_error);
    return done;
  }

  std::size_t timeline;
  Point point;
};

class SimEvent final : public detail::EventImpl {
 public:
  using EventImpl::EventImpl;

  void set(Mark mark) {
    const std::scoped_lock lock(mutex_);
    mark_ = std::move(mark);
  }
  std::optional<Mark> get() {
    const std::scoped_lock lock(mutex_);
    return mark_;
  }

  bool is_done() override { return await(/*blocking=*/false); }
  bool finish(Seconds /*limit*/) override { return await(/*blocking=*/true); }
  Seconds since(EventImpl& start) override { return modelled() - static_cast<SimEvent&>(start).modelled(); }

 private:
  bool await(bool blocking) {
    const std::optional<Mark> mark = get();
    return !mark || mark->await(world_of(device().impl()).scheduler(), blocking, /*forget_error=*/false);
  }
  Seconds modelled() { return get().value_or(Mark{}).point.modelled; }

  std::mutex mutex_;
  std::optional<Mark> mark_;
};

/// Gathers what one piece of work touches, checking each access, and finds the faults that it meets.
class WorkBuilder {
 public:
  WorkBuilder(const Device& device, std::string name)
      : device_(device), world_(world_of(device.impl())), self_(index_of(device.impl())), work_{std::move(name)} {}

  void add_copy(const BoxCopy& box, Mechanism reading, Mechanism writing) {
    const Region source(box.from, box.from_pitch, box.extent);
    const Region target(box.to, box.to_pitch, box.extent);
    const int from = add_access(source, /*writes=*/false);
    const int to = add_access(target, /*writes=*/true);
    work_.transfers.push_back({from, to, target.bytes(), pinned_by_});
    if (!add_fault({self_, to}, writing, target)) add_fault({from, self_}, reading, target);
  }

  void add_kernel_access(const Region& region, bool writes, bool is_also_written = false) {
    const int owner = add_access(region, writes);
    const Transfer transfer{writes ? self_ : owner, writes ? owner : self_, region.bytes(), pinned_by_};
    work_.transfers.push_back(transfer);
    add_fault({transfer.from, transfer.to}, writes ? Mechanism::store : Mechanism::load, region,
              /*to_source=*/!writes && !is_also_written);
  }

  void check_sources_are_not_targets() const {
    for (const Access& source : work_.accesses) {
      for (const Access& target : work_.accesses) {
        if (!source.writes && target.writes && source.region.overlaps(target.region))
          violate("writes what it also reads");
      }
    }
  }

  Work finish(std::function<void()> run) {
    work_.run = [&mutex = world_.memory_mutex(), damages = std::move(damages_), run = std::move(run)] {
      if (damages.empty()) {
        const std::shared_lock lock(mutex);
        run();
      } else {
        const std::scoped_lock lock(mutex);
        run_damaged(damages, run);
      }
    };
    return std::move(work_);
  }

 private:
  [[noreturn]] void violate(const std::string& what) const {
    world_.scheduler().violate(fmt::format("{} on {} {}", work_.name, device_.label(), what));
  }

  /// Returns the device whose memory it is, or `host`. Managed memory moves to whoever uses it.
  int add_access(const Region& region, bool writes) {
    const char* verb = writes ? "writes" : "reads";
    const std::shared_ptr<Block> block = world_.heap().find(region.data());
    if (block && block->freed) violate(fmt::format("{} a buffer of {} that has been freed", verb, block->owner));
    if (block) {
      const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(block->data.get()) + block->bytes;
      if (region.end() > end) {
        violate(fmt::format("{} {} bytes past the end of a buffer of {}", verb, region.end() - end, block->owner));
      }
    }
    const detail::Location location = detail::find_listed(region.data()).value_or(detail::Location{});
    if (!detail::reaches(device_, region.data(), location)) {
      violate(fmt::format("{} memory of {} without peer access", verb, location.owner->info().label));
    }
    work_.accesses.push_back({region, writes, block});
    if (location.kind == MemoryKind::managed) return self_;
    if (location.kind != MemoryKind::device) {
      pinned_by_ = location.owner != nullptr && location.owner->shares_driver_with(device_.impl())
                       ? index_of(*location.owner)
                       : host;
    }
    return location.kind == MemoryKind::device ? index_of(*location.owner) : host;
  }

  bool add_fault(std::pair<int, int> hop, Mechanism mechanism, const Region& region, bool to_source = false) {
    const LinkFault* fault = world_.fault(hop.first, hop.second, mechanism, region.bytes());
    if (fault == nullptr) return false;
    work_.hangs = work_.hangs || fault->effect == LinkFault::Effect::hang;
    damages_.push_back({*fault, region, to_source});
    return true;
  }

  const Device& device_;
  World& world_;
  int self_;
  int pinned_by_ = host;  ///< of the latest access to host memory
  Work work_;
  std::vector<Damage> damages_;
};

/// Runs every task once, starting at a random one and stepping by a random stride.
void run_shuffled(std::int64_t tasks, std::uint64_t random, const std::function<void(std::int64_t)>& run) {
  const detail::ScopedDefaultFloatingPoint arithmetic;
  auto task = static_cast<std::int64_t>(random >> 32) % tasks;
  auto stride = static_cast<std::int64_t>(random & 0xffffffff) % tasks;
  while (std::gcd(stride, tasks) != 1) ++stride;
  for (std::int64_t count = 0; count < tasks; ++count, task = (task + stride) % tasks) run(task);
}

class SimStream final : public detail::StreamImpl {
 public:
  explicit SimStream(const Device& device)
      : StreamImpl(device),
        scheduler_(world_of(device.impl()).scheduler()),
        timeline_(scheduler_.open_timeline(device.label())) {}
  ~SimStream() override { scheduler_.close_timeline(timeline_); }

  [[nodiscard]] std::size_t timeline() const { return timeline_; }

  bool is_done() override { return end().await(scheduler_, /*blocking=*/false, /*forget_error=*/true); }
  bool finish(Seconds /*limit*/) override { return end().await(scheduler_, /*blocking=*/true, /*forget_error=*/true); }

  void record(detail::EventImpl& event) override { static_cast<SimEvent&>(event).set(end()); }

  void wait(detail::EventImpl& event) override {
    if (world_of(device().impl()).loses_next_wait()) return;
    if (const auto mark = static_cast<SimEvent&>(event).get()) scheduler_.wait(timeline_, mark->point);
  }

  void call(std::function<void()> function) override {
    scheduler_.issue(timeline_, {.name = "a wait for another back end", .run = std::move(function), .blocks = true});
  }

  void copy(const BoxCopy& box) override { copy_boxes("a copy", {&box, 1}, Mechanism::copy, Mechanism::copy); }

  void copy_by_kernel(std::span<const BoxCopy> boxes) override {
    copy_boxes("a copy by kernel", boxes, Mechanism::load, Mechanism::store);
  }

  void fill(void* to, std::byte value, std::size_t bytes) override {
    WorkBuilder builder(device(), "a fill");
    builder.add_kernel_access(Region(to, {}, {bytes}), /*writes=*/true);
    scheduler_.issue(timeline_, builder.finish([=] { std::memset(to, static_cast<int>(value), bytes); }));
  }

  void launch_host(detail::HostKernel kernel) override {
    std::erase_if(kernel.accesses, [](const detail::MemoryAccess& access) { return access.extent.bytes() == 0; });
    const auto region_of = [](const detail::MemoryAccess& access) {
      return Region(access.data, access.pitch, access.extent);
    };
    WorkBuilder builder(device(), fmt::format("kernel \"{}\"", kernel.name));
    for (const detail::MemoryAccess& access : kernel.accesses) {
      const Region region = region_of(access);
      const auto writes_it = [&](const detail::MemoryAccess& other) {
        return other.writes && region.overlaps(region_of(other));
      };
      builder.add_kernel_access(region, access.writes, std::ranges::any_of(kernel.accesses, writes_it));
    }
    scheduler_.issue(timeline_, builder.finish([tasks = kernel.tasks, random = scheduler_.random(),
                                                run = std::move(kernel.run)] { run_shuffled(tasks, random, run); }));
  }

 private:
  Mark end() { return {timeline_, scheduler_.end_of(timeline_)}; }

  void copy_boxes(const char* name, std::span<const BoxCopy> boxes, Mechanism reading, Mechanism writing) {
    WorkBuilder builder(device(), name);
    for (const BoxCopy& box : boxes) builder.add_copy(box, reading, writing);
    builder.check_sources_are_not_targets();
    scheduler_.issue(timeline_, builder.finish([copies = std::vector(boxes.begin(), boxes.end())] {
      std::ranges::for_each(copies, detail::copy_on_host);
    }));
  }

  Scheduler& scheduler_;
  std::size_t timeline_;
};

}  // namespace

std::unique_ptr<detail::StreamImpl> make_stream(const Device& device) { return std::make_unique<SimStream>(device); }

std::unique_ptr<detail::EventImpl> make_event(const Device& device) { return std::make_unique<SimEvent>(device); }

std::size_t timeline_of(const detail::StreamImpl& stream) { return static_cast<const SimStream&>(stream).timeline(); }

}  // namespace yoke::sim
