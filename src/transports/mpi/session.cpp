#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/deadline.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "transports/common/watchdog.hpp"
#include "transports/mpi/launcher.hpp"
#include "transports/mpi/session.hpp"

namespace yoke::detail {
namespace {

struct OpenRendezvous {
  std::mutex mutex;
  std::vector<std::shared_ptr<Rendezvous>> all;
};

/// Never destroyed, since MPI may end after this file's statics have.
OpenRendezvous& open_rendezvous() {
  static auto* const open = new OpenRendezvous;
  return *open;
}

/// Whether this MPI aborts under an srun without PMIx. Open MPI 4 does, unless it was built with Slurm's or Cray's own
/// PMI library. Other MPIs start each task alone. The MPI calls here are all allowed before MPI_Init.
bool aborts_without_pmix() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  if (!std::string_view(version.data()).starts_with("Open MPI v4.")) return false;
  int level = 0;
  check_mpi(MPI_T_init_thread(MPI_THREAD_SERIALIZED, &level), "MPI_T_init_thread");
  const auto has_component = [](const char* name) {
    int index = 0;
    return MPI_T_category_get_index(name, &index) == MPI_SUCCESS;
  };
  return std::ranges::none_of(std::array{"opal_pmix_s1", "opal_pmix_s2", "opal_pmix_cray"}, has_component);
}

/// MPI_Init waits for every rank, silently and without a deadline. A rank may have a good reason to be late, so this
/// only gives a notice.
Watchdog warn_if_start_is_slow() {
  return Watchdog([deadline = Deadline(Seconds(10)), told = false]() mutable {
    const Launch launch = this_launch();
    if (launch.rank == 0 && deadline.expired() && !std::exchange(told, true))
      notice(fmt::format("waiting for all {} ranks to start; {}", launch.ranks, how_to_run_apart));
    return std::string();
  });
}

void check_thread() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (is_main != 0 || level >= MPI_THREAD_SERIALIZED) return;
  throw InputError("only the thread that started MPI may call it; use yoke there, or ask for MPI_THREAD_SERIALIZED");
}

/// Makes MPI_Finalize call `Rendezvous::leave_all`, even if the user's program is the one that calls it. This works
/// because MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF.
void leave_groups_on_finalize() {
  const auto on_delete = [](MPI_Comm, int, void*, void*) {
    Rendezvous::leave_all();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr), "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
}

}  // namespace

void check_mpi(int result, std::string_view call) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw DeviceError(fmt::format("{} failed: {}", call, text.data()));
}

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

bool mpi_is_running() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0 && !mpi_has_ended();
}

std::string why_mpi_cannot_start() {
  if (mpi_is_running() || mpi_has_ended()) return "";
  if (this_launch().is_set_apart) return "MPI would wait for the other tasks, which YOKE_ALONE leaves out";
  if (this_launch().by != Launch::By::srun || std::getenv("PMIX_RANK") != nullptr) return "";
  static const bool needs_pmix = aborts_without_pmix();
  return needs_pmix ? "this Open MPI starts only under `srun --mpi=pmix`, or under mpirun" : "";
}

void start_mpi() {
  if (mpi_has_ended()) throw InputError("MPI has been finalised; make and use teams before MPI_Finalize");
  if (mpi_is_running()) check_thread();
  if (const std::string why = why_mpi_cannot_start(); !why.empty())
    throw Unavailable(fmt::format("{}; {}", why, how_to_run_apart));
  static std::once_flag once;
  std::call_once(once, [] {
    if (!mpi_is_running()) {
      const Watchdog remark = warn_if_start_is_slow();
      int provided = 0;
      check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
      std::atexit([] {
        if (!mpi_has_ended()) MPI_Finalize();
      });
    }
    leave_groups_on_finalize();
  });
}

void abort_mpi(std::string_view reason) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::fflush(stdout);
  fmt::print(stderr, "yoke: rank {}: {}\n", rank, reason);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

std::shared_ptr<Rendezvous> Rendezvous::open(MPI_Comm comm) {
  auto rendezvous = std::make_shared<Rendezvous>(comm);
  const std::scoped_lock lock(open_rendezvous().mutex);
  std::erase_if(open_rendezvous().all, [](const std::shared_ptr<Rendezvous>& old) {
    if (old.use_count() > 1 || !old->is_settled() || old->must_abort_) return false;
    MPI_Comm_free(&old->comm_);
    return true;
  });
  open_rendezvous().all.push_back(rendezvous);
  return rendezvous;
}

void Rendezvous::leave_all() {
  const std::scoped_lock lock(open_rendezvous().mutex);
  for (const auto& rendezvous : open_rendezvous().all) rendezvous->leave();
  std::fflush(stdout);  // another rank may abort the job
  for (const Deadline pace; !open_rendezvous().all.empty(); std::ignore = pace.pause()) {
    std::erase_if(open_rendezvous().all, [](const std::shared_ptr<Rendezvous>& rendezvous) {
      const bool settled = rendezvous->is_settled();
      if (rendezvous->must_abort_) abort_mpi(rendezvous->reason_);
      return settled;
    });
  }
}

bool Rendezvous::any_is_broken() {
  const std::scoped_lock lock(open_rendezvous().mutex);
  return std::ranges::any_of(open_rendezvous().all, [](const auto& rendezvous) {
    return rendezvous->is_settled() && rendezvous->must_abort_;
  });
}

Rendezvous::Rendezvous(MPI_Comm comm) {
  check_mpi(MPI_Comm_dup(comm, &comm_), "MPI_Comm_dup");
  int size = 0;
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size);
  all_.resize(size);
}

MPI_Request& Rendezvous::arrive(std::string_view call) {
  constexpr int bytes = sizeof(Name);
  mine_ = {};
  call.copy(mine_.data(), bytes - 1);
  check_mpi(MPI_Iallgather(mine_.data(), bytes, MPI_CHAR, all_.data(), bytes, MPI_CHAR, comm_, &request_),
            "MPI_Iallgather");
  return request_;
}

void Rendezvous::check_arrivals() {
  if (const auto gone = std::ranges::find(all_, Name{}); gone != all_.end()) {
    closed_ = awaits_abort_ = true;
    reason_ = fmt::format("rank {} has left the team, so \"{}\" cannot start; it ended early, or skipped that call",
                          gone - all_.begin(), mine_.data());
    throw Error(reason_);
  }
  const auto other = std::ranges::find_if(all_, [&](const Name& name) { return name != all_.front(); });
  if (other == all_.end()) return;
  throw InputError(
      fmt::format(R"(rank 0 came to "{}" and rank {} to "{}"; all ranks must make the same calls in order)",
                  all_.front().data(), other - all_.begin(), other->data()));
}

void Rendezvous::leave() {
  if (closed_) return;
  closed_ = true;
  reason_ = "this team has ended, along with MPI";
  arrive("");
}

void Rendezvous::mark_broken(const std::string& reason) {
  closed_ = must_abort_ = true;
  reason_ = reason;
}

void Rendezvous::check_open() const {
  if (closed_) throw Error(reason_);
}

bool Rendezvous::is_settled() {
  if (awaits_abort_) {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &found, MPI_STATUS_IGNORE);  // lets queued messages leave
    return false;
  }
  if (must_abort_ || request_ == MPI_REQUEST_NULL) return true;
  int done = 0;
  MPI_Test(&request_, &done, MPI_STATUS_IGNORE);
  if (done == 0) return false;
  const auto waiting = std::ranges::find_if(all_, [](const Name& name) { return name != Name{}; });
  if (waiting != all_.end()) {
    mark_broken(fmt::format("rank {} has left the team, but rank {} went on to \"{}\"", rank_, waiting - all_.begin(),
                            waiting->data()));
  }
  return true;
}

}  // namespace yoke::detail
