#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "runtime/backend.hpp"
#include "transports/mpi/group.hpp"

namespace yoke::detail {
namespace {

/// Long messages go in pieces of this size, because MPI's counts have 32 bits. Each finished piece also counts as
/// progress against the deadline.
constexpr std::size_t most_bytes = std::size_t{256} << 20;
/// A wait that has lasted this long starts to answer roll calls.
constexpr Seconds long_wait(0.1);
constexpr Seconds roll_call_time(0.5);

template <class Byte>
void for_each_piece(std::span<Byte> data, const auto& action) {
  for (std::size_t at = 0; at < data.size(); at += most_bytes) {
    action(data.data() + at, static_cast<int>(std::min(most_bytes, data.size() - at)));
  }
}

}  // namespace

MpiGroup::MpiGroup(MPI_Comm comm) {
  start_mpi();
  rendezvous_ = Rendezvous::open(comm);
  check_mpi(MPI_Comm_dup(comm, &comm_), "MPI_Comm_dup");
  check_mpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

MpiGroup::~MpiGroup() {
  int ended = 0;
  MPI_Finalized(&ended);
  if (ended != 0) return;
  report_failure_of([this] {
    rendezvous_->leave();
    check_mpi(MPI_Comm_free(&comm_), "MPI_Comm_free");
  });
}

void MpiGroup::enter(std::string_view call) {
  rendezvous_->check_open();
  const Seconds limit = inside_call() ? timeout() : Seconds(std::numeric_limits<double>::infinity());
  wait({&rendezvous_->arrive(call.empty() ? "a call" : call), 1}, call, limit);
  rendezvous_->check_arrivals();
}

void MpiGroup::all_gather(std::span<const std::byte> mine, std::span<std::byte> all) {
  if (all.size() > most_bytes) {
    std::ranges::copy(mine, all.subspan(rank_ * mine.size()).begin());
    for (int root = 0; root < size_; ++root) broadcast(all.subspan(root * mine.size(), mine.size()), root);
    return;
  }
  rendezvous_->check_open();
  const int bytes = static_cast<int>(mine.size());
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm_, &request),
            "MPI_Iallgather");
  wait({&request, 1}, "every rank's values");
}

void MpiGroup::broadcast(std::span<std::byte> data, int root) {
  rendezvous_->check_open();
  for_each_piece(data, [&](std::byte* piece, int bytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Ibcast(piece, bytes, MPI_BYTE, root, comm_, &request), "MPI_Ibcast");
    wait({&request, 1}, "a broadcast");
  });
}

void MpiGroup::send(std::span<const std::byte> data, int to) {
  Requests requests;
  start_send(data, to, host_tag, requests);
  wait(requests, fmt::format("rank {} to take a message", to));
}

void MpiGroup::receive(std::span<std::byte> data, int from) {
  Requests requests;
  start_receive(data, from, host_tag, requests);
  wait(requests, fmt::format("a message from rank {}", from));
}

void MpiGroup::start_send(std::span<const std::byte> data, int to, Tag tag, Requests& requests) {
  rendezvous_->check_open();
  for_each_piece(data, [&](const std::byte* piece, int bytes) {
    check_mpi(MPI_Isend(piece, bytes, MPI_BYTE, to, tag, comm_, &requests.emplace_back()), "MPI_Isend");
  });
}

void MpiGroup::start_receive(std::span<std::byte> data, int from, Tag tag, Requests& requests) {
  rendezvous_->check_open();
  for_each_piece(data, [&](std::byte* piece, int bytes) {
    check_mpi(MPI_Irecv(piece, bytes, MPI_BYTE, from, tag, comm_, &requests.emplace_back()), "MPI_Irecv");
  });
}

void MpiGroup::wait(std::span<MPI_Request> requests, std::string_view what, Seconds limit) {
  const Stopwatch watch;
  for (Deadline deadline(limit);;) {
    int index = MPI_UNDEFINED;
    int done = 0;
    check_mpi(MPI_Testany(static_cast<int>(requests.size()), requests.data(), &index, &done, MPI_STATUS_IGNORE),
              "MPI_Testany");
    if (done != 0) {
      if (index == MPI_UNDEFINED) return;
      deadline.restart();
    } else if (!deadline.pause()) {
      const std::string reason = fmt::format("waited {:g} s for {}: {}; if the run is healthy, raise YOKE_TIMEOUT",
                                             limit.count(), what, call_roll());
      rendezvous_->mark_broken(reason);
      throw Timeout(reason);
    } else if (watch.elapsed() > long_wait) {
      answer_roll_calls();
    }
  }
}

void MpiGroup::signal(int to, Tag tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, to, tag, comm_, &request), "MPI_Isend");
  MPI_Request_free(&request);
}

int MpiGroup::take_signal(Tag tag) {
  int found = 0;
  MPI_Status status;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, comm_, &found, &status), "MPI_Iprobe");
  if (found == 0) return -1;
  check_mpi(MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, tag, comm_, MPI_STATUS_IGNORE), "MPI_Recv");
  return status.MPI_SOURCE;
}

void MpiGroup::answer_roll_calls() {
  if (const int caller = take_signal(call_tag); caller >= 0) signal(caller, answer_tag);
}

// Finds the rank that caused a timeout. A stalled rank holds up its neighbours, and they hold up theirs, so the rank
// that this one waited for may be innocent. This signals every rank. Those that are merely waiting answer from inside
// `wait`, so the ones that stay silent are the cause.
std::string MpiGroup::call_roll() {
  std::set<int> silent;
  for (int other = 0; other < size_; ++other) {
    if (other == rank_) continue;
    silent.insert(other);
    signal(other, call_tag);
  }
  for (const Deadline deadline(roll_call_time); !silent.empty() && deadline.pause();) {
    answer_roll_calls();
    silent.erase(take_signal(answer_tag));
  }
  if (silent.empty()) return "every rank is waiting for another";
  if (silent.size() == 1) return fmt::format("rank {} does not answer", *silent.begin());
  return fmt::format("ranks {} do not answer", fmt::join(silent, ", "));
}

}  // namespace yoke::detail
