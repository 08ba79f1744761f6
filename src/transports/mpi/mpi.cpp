#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "comm/least_of_ranks.hpp"
#include "core/shared_library.hpp"
#include "transports/common/buffers.hpp"
#include "transports/common/messages.hpp"
#include "transports/mpi/group.hpp"
#include "transports/mpi/launcher.hpp"
#include "transports/mpi/mpi.hpp"

namespace yoke::detail {
namespace {

/// Whether GPU-aware MPI would save staging for this device. A simulated device counts, since it stands in for a GPU.
bool gpu_awareness_helps(const Device& device) {
  return device.info().libraries != GpuLibraries::none || device.info().modelled_time;
}

bool is_on(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

std::string_view name_of(GpuLibraries libraries) { return libraries == GpuLibraries::rocm ? "ROCm" : "CUDA"; }

/// Asks MPI whether it is GPU-aware, through extensions of MPICH and Open MPI. They are looked up at run time, because
/// the library that runs may not be the one that yoke was built with.
bool reports_gpu_awareness(GpuLibraries libraries) {
  const bool is_rocm = libraries == GpuLibraries::rocm;
  const SharedLibrary program = SharedLibrary::program();
  // MPICH before 4.0 has the second call too, and fails an assertion in it.
  if (const auto query = program.find<int(int, int*)>("MPIX_GPU_query_support")) {
    constexpr int cuda = 0;  // MPIX_GPU_SUPPORT_CUDA
    constexpr int hip = 2;
    int supported = 0;
    return query(is_rocm ? hip : cuda, &supported) == MPI_SUCCESS && supported != 0;
  }
  const auto query = program.find<int()>(is_rocm ? "MPIX_Query_rocm_support" : "MPIX_Query_cuda_support");
  return query != nullptr && query() == 1;
}

bool mpi_reaches(const Device& device) {
  if (!device.info().has_own_memory) return true;
  if (!gpu_awareness_helps(device) || is_on("YOKE_STAGE_MPI")) return false;
  if (is_on("SKIP_CUDA_AWARENESS_CHECK")) return true;
  const ScopedDevice current(device);
  return device.info().libraries != GpuLibraries::none && reports_gpu_awareness(device.info().libraries);
}

void pass_parcels(MpiGroup& group, std::span<const Parcel> outgoing, std::span<const Parcel> incoming,
                  const Device& device, MpiGroup::Requests& requests) {
  const ScopedDevice current(device);
  requests.clear();
  for (const auto& [rank, data] : incoming) group.start_receive(data, rank, MpiGroup::exchange_tag, requests);
  for (const auto& [rank, data] : outgoing) group.start_send(data, rank, MpiGroup::exchange_tag, requests);
  group.wait(requests, "an exchange");
}

// MPI knows nothing of streams, so `send` only packs and records an event, and `receive` waits for that event on the
// host before it calls MPI. By then the sources are ready. `open` has nothing to do, because nothing is written to this
// rank's targets until it posts its own receives.
class MpiExchange final : public Exchange {
 public:
  MpiExchange(std::shared_ptr<MpiGroup> group, const Device& device, Packing packing)
      : group_(std::move(group)),
        ready_(device),
        parcels_(packing, group_->rank()),
        scratch_(std::move(packing.scratch)) {}

  void open(int /*local*/, const Stream& /*stream*/) override {}

  void send(int /*local*/, const Stream& stream) override {
    copy_by_kernel(parcels_.packs, stream);
    stream.record(ready_);
  }

  void receive(int /*local*/, const Stream& stream) override {
    ready_.sync();
    pass_parcels(*group_, parcels_.outgoing, parcels_.incoming, stream.device(), requests_);
    copy_by_kernel(parcels_.unpacks, stream);
  }

 private:
  std::shared_ptr<MpiGroup> group_;
  Event ready_;
  RankParcels parcels_;
  std::unique_ptr<TeamMemory> scratch_;
  MpiGroup::Requests requests_;
};

class MpiCourier final : public Courier {
 public:
  MpiCourier(std::shared_ptr<MpiGroup> group, bool staged) : group_(std::move(group)), staged_(staged) {}

  [[nodiscard]] bool needs_pinned_memory() const override { return staged_; }

  void deliver(std::span<const Parcel> outgoing, std::span<const Parcel> incoming, const Stream& stream) override {
    stream.sync();
    pass_parcels(*group_, outgoing, incoming, stream.device(), requests_);
  }

 private:
  std::shared_ptr<MpiGroup> group_;
  bool staged_;
  MpiGroup::Requests requests_;
};

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(std::shared_ptr<Members> members)
      : members_(std::move(members)), group_(std::dynamic_pointer_cast<MpiGroup>(members_->group)) {
    if (!group_) group_ = std::make_shared<MpiGroup>(MPI_COMM_SELF);
    const int reaches = mpi_reaches(members_->local.front()) ? 1 : 0;
    staged_ = least_of_ranks(*group_, reaches) == 0;
    if (staged_ && group_->rank() == 0 && gpu_awareness_helps(members_->local.front()) && !is_on("YOKE_STAGE_MPI")) {
      notice(
          fmt::format("MPI is not {}-aware, so messages are staged through pinned memory; if it is, set "
                      "SKIP_CUDA_AWARENESS_CHECK=1",
                      name_of(members_->libraries())));
    }
  }

  std::unique_ptr<TeamMemory> allocate(std::span<const std::size_t> bytes) override {
    return allocate_buffers(*members_, bytes, MemoryKind::device);
  }

  std::unique_ptr<Exchange> prepare(std::span<const Message> messages) override {
    const MemoryKind kind = staged_ ? MemoryKind::pinned : MemoryKind::device;
    Packing packing(messages, members_->size(), [&](auto bytes) { return allocate_buffers(*members_, bytes, kind); },
                    {.in_place = !staged_});
    return std::make_unique<MpiExchange>(group_, members_->local.front(), std::move(packing));
  }

  std::unique_ptr<Courier> make_courier() override { return std::make_unique<MpiCourier>(group_, staged_); }

  [[nodiscard]] std::string describe() const override {
    if (staged_) return "MPI, staged through pinned memory";
    return members_->libraries() == GpuLibraries::none ? "MPI"
                                                       : fmt::format("{}-aware MPI", name_of(members_->libraries()));
  }

 private:
  std::shared_ptr<Members> members_;
  std::shared_ptr<MpiGroup> group_;
  bool staged_ = false;
};

}  // namespace

TransportKind mpi_transport() {
  return {"mpi", [](Members&, const ModelFlags&) { return why_mpi_cannot_start(); },
          [](const auto& members, const ModelFlags&) { return std::make_shared<MpiTransport>(members); }};
}

std::shared_ptr<ProcessGroup> join_launched_ranks() {
  const int launched = this_launch().ranks;
  if (launched == 0) return nullptr;
  auto world = std::make_shared<MpiGroup>(MPI_COMM_WORLD);
  if (world->size() == 1 && launched > 1) {
    throw Unavailable(fmt::format(
        "{} ranks were started, but MPI finds this one alone; use the mpirun of yoke's MPI, or srun --mpi=pmix; {}",
        launched, how_to_run_apart));
  }
  return world;
}

}  // namespace yoke::detail
