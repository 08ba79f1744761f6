#include <array>
#include <atomic>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "transports/common/buffers.hpp"
#include "transports/common/watchdog.hpp"
#include "transports/nccl/communicator.hpp"
#include "transports/nccl/nccl.hpp"

namespace yoke::detail {
namespace {

/// Puts a deadline on NCCL's kernel, which would otherwise wait for ever. The stream sets a byte of pinned memory to
/// `busy` before the kernel and to `idle` after it. Those writes are extra boxes in the pack and unpack launches, so a
/// graph replays them too. The watchdog thread changes `busy` to `seen_busy`. If the byte stays `seen_busy` until the
/// deadline, the stream has written nothing since, and is stuck in that one exchange.
class StallWatch {
 public:
  StallWatch(const Device& device, const NcclCommunicator& communicator, int rank, const std::vector<int>& partners)
      : marks_(device, 2), state_(device, 1, MemoryKind::pinned) {
    *state_.data<State>() = idle;
    const Stream stream(device);
    for (const State mark : {idle, busy}) fill_bytes(marks_.data() + mark, std::byte{mark}, 1, stream);
    stream.sync();
    const std::string others = fmt::format("an NCCL exchange with rank {}", fmt::join(partners, " and rank "));
    watchdog_.emplace([this, &communicator, rank, others] {
      if (std::string error = communicator.async_error(); !error.empty())
        return fmt::format("rank {}: {}", rank, error);
      return has_stalled() ? describe_stall(rank, others) : "";
    });
  }

  [[nodiscard]] BoxCopy before() const { return mark(busy); }
  [[nodiscard]] BoxCopy after() const { return mark(idle); }

 private:
  enum State : std::uint8_t { idle, busy, seen_busy };

  [[nodiscard]] BoxCopy mark(State state) const {
    return {.to = state_.data(), .from = marks_.data() + state, .extent = {1}};
  }

  bool has_stalled() {
    State state = busy;
    std::atomic_ref(*state_.data<State>()).compare_exchange_strong(state, seen_busy);
    if (state != seen_busy) since_progress_.restart();
    return since_progress_.elapsed() > kernel_timeout();
  }

  Buffer marks_;
  Buffer state_;
  Stopwatch since_progress_;
  std::optional<Watchdog> watchdog_;
};

// `open` has nothing to do, because NCCL writes to a rank's targets only once that rank's own stream has reached
// `send`.
class NcclExchange final : public Exchange {
 public:
  NcclExchange(const Members& members, std::shared_ptr<NcclCommunicator> communicator, Packing packing)
      : communicator_(std::move(communicator)),
        parcels_(packing, members.first_local()),
        scratch_(std::move(packing.scratch)) {
    communicator_->connect(parcels_.outgoing, parcels_.incoming);
    const std::vector<int> others = partners(packing.parcels, members.first_local());
    if (others.empty()) return;
    watch_.emplace(members.local.front(), *communicator_, members.first_local(), others);
    parcels_.packs.push_back(watch_->before());
    parcels_.unpacks.push_back(watch_->after());
  }

  void open(int /*local*/, const Stream& /*stream*/) override {}

  void send(int /*local*/, const Stream& stream) override {
    copy_by_kernel(parcels_.packs, stream);
    communicator_->exchange(parcels_.outgoing, parcels_.incoming, stream);
  }

  void receive(int /*local*/, const Stream& stream) override { copy_by_kernel(parcels_.unpacks, stream); }

 private:
  std::shared_ptr<NcclCommunicator> communicator_;
  RankParcels parcels_;
  std::unique_ptr<TeamMemory> scratch_;
  std::optional<StallWatch> watch_;
};

// The stream is marked busy before NCCL is called, so the watch also covers the host's wait while two ranks connect.
class NcclCourier final : public Courier {
 public:
  NcclCourier(const Members& members, std::shared_ptr<NcclCommunicator> communicator)
      : communicator_(std::move(communicator)),
        watch_(members.local.front(), *communicator_, members.first_local(), other_ranks(members)) {}

  [[nodiscard]] bool needs_pinned_memory() const override { return false; }

  void deliver(std::span<const Parcel> outgoing, std::span<const Parcel> incoming, const Stream& stream) override {
    copy_by_kernel(std::array{watch_.before()}, stream);
    communicator_->exchange(outgoing, incoming, stream);
    copy_by_kernel(std::array{watch_.after()}, stream);
  }

 private:
  static std::vector<int> other_ranks(const Members& members) {
    std::vector<int> others(members.size());
    std::iota(others.begin(), others.end(), 0);
    std::erase(others, members.first_local());
    return others;
  }

  std::shared_ptr<NcclCommunicator> communicator_;
  StallWatch watch_;
};

class NcclTransport final : public Transport {
 public:
  NcclTransport(std::shared_ptr<Members> members, bool registered)
      : members_(std::move(members)), communicator_(NcclCommunicator::start(*members_)), registered_(registered) {}

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override {
    if (!registered_) return allocate_buffers(*members_, bytes, MemoryKind::device);
    auto memory = std::make_unique<TeamBuffers>();
    members_->group->agree(
        [&] { memory->buffers.push_back(communicator_->allocate_registered(bytes[members_->first_local()])); });
    return memory;
  }

  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override {
    Packing packing(messages, members_->size(), [&](auto bytes) { return allocate(bytes); }, {});
    return std::make_unique<NcclExchange>(*members_, communicator_, std::move(packing));
  }

  std::unique_ptr<Courier> make_courier() override { return std::make_unique<NcclCourier>(*members_, communicator_); }

  [[nodiscard]] std::string describe() const override {
    return registered_ ? "NCCL send and receive, on registered buffers" : "NCCL send and receive";
  }

 private:
  std::shared_ptr<Members> members_;
  std::shared_ptr<NcclCommunicator> communicator_;
  bool registered_;
};

/// NCCL refuses two ranks on one host whose GPUs have the same PCI address, which includes MIG slices of one GPU.
/// NCCL_HOSTID overrides what it takes for the host.
std::string shared_gpu(const Members& members) {
  const char* host_id = std::getenv("NCCL_HOSTID");
  const Member& own = members.all[members.first_local()];
  const auto places = members.group->all_gather_text((host_id != nullptr ? host_id : own.host) + '\n' +
                                                     members.local.front().info().pci_address);
  for (auto place = places.begin(); place != places.end(); ++place) {
    const auto earlier = std::find(places.begin(), place, *place);
    if (earlier == place) continue;
    return fmt::format("ranks {} and {} share a GPU, or slices of one, which NCCL refuses", earlier - places.begin(),
                       place - places.begin());
  }
  return "";
}

std::string obstacle(const Members& members, const ModelFlags& flags) {
  if (members.libraries() == GpuLibraries::none) return "it needs CUDA or HIP GPUs";
  if (std::string shared = shared_gpu(members); !shared.empty()) return shared;
  try {
    if (NcclLibrary::get().allocate == nullptr && flags.user_buffer_reg)
      return "registering buffers needs NCCL or RCCL 2.19 or later";
  } catch (const Unavailable& missing) {
    return missing.what();
  }
  return "";
}

}  // namespace

TransportKind nccl_transport() {
  return {"nccl", obstacle, [](const auto& members, const ModelFlags& flags) {
            return std::make_shared<NcclTransport>(members, flags.user_buffer_reg);
          }};
}

}  // namespace yoke::detail
