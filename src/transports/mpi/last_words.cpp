// Lets a job print an error once when all its ranks have it. No wait here may be unbounded, because the other ranks may
// be doing anything. When in doubt, a rank prints its own error.

#include <cstdlib>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include <yoke/core/deadline.hpp>

#include "transports/mpi/launcher.hpp"
#include "transports/mpi/mpi.hpp"
#include "transports/mpi/session.hpp"

namespace yoke::detail {
namespace {

constexpr int last_words_tag = 32767;  // the largest that every MPI has
constexpr Seconds start_patience(8);

/// Sends the hash of rank 0's error to the other ranks, and polls until it has left. A message to another host makes
/// progress only during MPI calls, and MPI_Finalize does not flush it.
void send_error_hash(const std::size_t& words, int ranks) {
  std::vector<MPI_Request> requests(ranks - 1);
  for (int other = 1; other < ranks; ++other)
    MPI_Isend(&words, sizeof words, MPI_BYTE, other, last_words_tag, MPI_COMM_WORLD, &requests[other - 1]);
  int done = 0;
  for (const Deadline deadline(last_words_patience / 2); done == 0 && !Rendezvous::any_is_broken() && deadline.pause();)
    MPI_Testall(ranks - 1, requests.data(), &done, MPI_STATUSES_IGNORE);
  for (MPI_Request& request : requests) {
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  }
}

bool rank_zero_has(std::size_t error) {
  static std::size_t words = 0;  // MPI may use it until the process ends
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1) return defers_to_rank_zero();  // MPI has not found the other ranks
  if (rank == 0) {
    words = error;
    send_error_hash(words, size);
    return false;
  }
  for (const Deadline deadline(last_words_patience); !Rendezvous::any_is_broken() && deadline.pause();) {
    int found = 0;
    MPI_Iprobe(0, last_words_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (found == 0) continue;
    MPI_Recv(&words, sizeof words, MPI_BYTE, 0, last_words_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return words == error;
  }
  return false;
}

/// Starts MPI just to compare errors with rank 0. MPI_Init and MPI_Finalize wait for all ranks, so they run on a
/// detached thread that can be abandoned.
bool start_mpi_and_compare(std::size_t error) {
  static const Deadline deadline(start_patience);
  static std::future<void> ended;
  std::promise<bool> answer;
  std::future<bool> answered = answer.get_future();
  std::packaged_task<void()> ask([error, answer = std::move(answer)]() mutable {
    MPI_Init(nullptr, nullptr);
    answer.set_value(rank_zero_has(error));
    MPI_Finalize();
  });
  ended = ask.get_future();
  std::thread(std::move(ask)).detach();
  std::atexit([] {
    while (ended.wait_for(Seconds(0.1)) != std::future_status::ready && !deadline.expired()) {
    }
  });
  return this_launch().rank != 0 && answered.wait_for(start_patience) == std::future_status::ready && answered.get();
}

}  // namespace

bool rank_zero_reports(std::string_view error) {
  const Launch launch = this_launch();
  if (launch.ranks <= 1) return false;
  const std::size_t words = std::hash<std::string_view>{}(error);
  if (mpi_is_running()) return rank_zero_has(words);
  if (mpi_has_ended()) return false;
  // If another rank exited without starting MPI, Open MPI's mpirun would kill this one before it printed its error.
  if (launch.by == Launch::By::open_mpi || !why_mpi_cannot_start().empty()) return defers_to_rank_zero();
  static const bool answer = start_mpi_and_compare(words);
  return answer;
}

}  // namespace yoke::detail
