#include <future>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "comm/least_of_ranks.hpp"
#include "runtime/backend.hpp"
#include "transports/common/watchdog.hpp"
#include "transports/nccl/communicator.hpp"

namespace yoke::detail {

std::shared_ptr<NcclCommunicator> NcclCommunicator::start(const Members& members) {
  const auto self = std::make_shared<NcclCommunicator>(members);
  const int rank = members.group->rank();
  const auto id = std::make_shared<ncclUniqueId>();
  self->attempt_on_all("ncclGetUniqueId", [self, rank, id] {
    if (rank == 0) self->nccl_.check(self->nccl_.get_unique_id(id.get()), "ncclGetUniqueId");
  });
  members.group->broadcast(std::as_writable_bytes(std::span(id.get(), 1)), 0);
  self->attempt_on_all("ncclCommInitRank", [self, rank, id, ranks = members.size()] {
    ncclComm_t comm = nullptr;
    self->nccl_.check(self->nccl_.init_rank(&comm, ranks, *id, rank), "ncclCommInitRank");
    self->comm_ = comm;
  });
  return self;
}

void NcclCommunicator::connect(std::vector<Parcel> outgoing, std::vector<Parcel> incoming) {
  attempt_on_all("NCCL's first exchange", [self = shared_from_this(), outgoing, incoming]() mutable {
    const Buffer bytes(self->device_, outgoing.size() + incoming.size());
    std::byte* next = bytes.data();
    for (auto* parcels : {&outgoing, &incoming}) {
      for (Parcel& parcel : *parcels) parcel.data = {next++, 1};
    }
    const Stream stream(self->device_);
    self->exchange(outgoing, incoming, stream);
    stream.sync();
  });
}

// Runs an NCCL call on all ranks, and throws Unavailable on all if it fails on any. A failure on one rank can leave the
// others blocked in the call for ever. So the call runs on its own thread, while the calling threads keep exchanging
// their status. After a failure, aborting the communicator releases the blocked thread, or else it is abandoned.
void NcclCommunicator::attempt_on_all(const char* call, std::function<void()> work) {
  std::packaged_task<std::string()> task([device = device_, work = std::move(work)]() mutable -> std::string {
    try {
      const ScopedDevice current(device);
      std::exchange(work, nullptr)();
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  });
  const std::shared_future<std::string> outcome = task.get_future();
  std::thread(std::move(task)).detach();
  const auto ends_within = [&](Seconds time) { return outcome.wait_for(time) == std::future_status::ready; };

  const Watchdog watchdog = Watchdog::during(group_->rank(), call);
  std::string failure;
  for (bool all_are_done = false; !all_are_done && failure.empty();) {
    const bool is_done = ends_within(Seconds(0.05));
    failure = first_complaint(*group_, is_done ? outcome.get() : "");
    all_are_done = least_of_ranks(*group_, is_done ? 1 : 0) == 1;
  }
  if (failure.empty()) return;
  if (ncclComm_t comm = comm_.exchange(nullptr)) nccl_.abort(comm);
  ends_within(Seconds(1));
  throw Unavailable(failure);
}

// ncclCommAbort could drop data that a peer still needs. ncclCommDestroy does not, but it may wait for the other ranks,
// which a destructor must not. So it gets a thread, and is left to finish there if it is slow.
NcclCommunicator::~NcclCommunicator() {
  if (comm_ == nullptr) return;
  report_failure_of([this] {
    constexpr Seconds patience(5);
    std::packaged_task<void()> destroy([&nccl = nccl_, device = device_, comm = comm_.load()] {
      const ScopedDevice current(device);
      nccl.check(nccl.destroy(comm), "ncclCommDestroy");
    });
    std::future<void> destroyed = destroy.get_future();
    std::thread thread(std::move(destroy));
    if (destroyed.wait_for(patience) != std::future_status::ready) return thread.detach();
    thread.join();
    destroyed.get();
  });
}

Buffer NcclCommunicator::allocate_registered(std::size_t bytes) {
  if (bytes == 0) return {};
  if (const std::size_t free = device_.free_bytes(); bytes > free) throw OutOfMemory(device_.label(), bytes, free);
  const ScopedDevice current(device_);
  void* data = nullptr;
  nccl_.check(nccl_.allocate(&data, bytes), "ncclMemAlloc");
  const auto handle = std::make_shared<void*>();
  const std::shared_ptr<void> owner(data, [self = shared_from_this(), handle](void* memory) {
    report_failure_of([&] {
      const ScopedDevice still_current(self->device_);
      const std::scoped_lock lock(self->in_use_);
      const NcclLibrary& nccl = self->nccl_;
      if (*handle != nullptr && self->comm_ != nullptr)
        nccl.check(nccl.deregister_buffer(self->comm_, *handle), "ncclCommDeregister");
      nccl.check(nccl.release(memory), "ncclMemFree");
    });
  });
  {
    const std::scoped_lock lock(in_use_);
    nccl_.check(nccl_.register_buffer(comm_, data, bytes, handle.get()), "ncclCommRegister");
  }
  return Buffer::wrap(device_, data, bytes, owner);
}

void NcclCommunicator::exchange(std::span<const Parcel> outgoing, std::span<const Parcel> incoming,
                                const Stream& stream) const {
  if (outgoing.empty() && incoming.empty()) return;
  ncclComm_t comm = comm_;
  if (comm == nullptr) throw DeviceError("NCCL failed to connect other ranks of this team, and has been stopped");
  const ScopedDevice current(device_);
  auto* const native = static_cast<NcclStream>(stream.native());
  const std::scoped_lock lock(in_use_);
  nccl_.check(nccl_.group_start(), "ncclGroupStart");
  ncclResult_t first_error = ncclSuccess;  // the group must be ended whatever happens in it
  const auto note = [&](ncclResult_t result) { first_error = first_error == ncclSuccess ? result : first_error; };
  for (const auto& [rank, data] : outgoing) note(nccl_.send(data.data(), data.size(), ncclUint8, rank, comm, native));
  for (const auto& [rank, data] : incoming) {
    note(nccl_.receive(data.data(), data.size(), ncclUint8, rank, comm, native));
  }
  note(nccl_.group_end());
  nccl_.check(first_error, "a group of ncclSend and ncclRecv");
}

std::string NcclCommunicator::async_error() const {
  const std::unique_lock lock(in_use_, std::try_to_lock);
  if (!lock || comm_ == nullptr) return "";  // never blocks, so that the watchdog can still detect a stall
  ncclResult_t error = ncclSuccess;
  nccl_.async_error(comm_, &error);
  constexpr int in_progress = 7;  // which older headers have no name for
  if (error == ncclSuccess || error == in_progress) return "";
  return fmt::format("NCCL failed: {}: {}", nccl_.error_string(error), nccl_.last_error(comm_));
}

}  // namespace yoke::detail
