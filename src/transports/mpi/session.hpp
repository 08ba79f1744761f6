#pragma once

// MPI's start and end in this process.

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <mpi.h>

namespace yoke::detail {

/// Throws DeviceError unless `result` is MPI_SUCCESS.
void check_mpi(int result, std::string_view call);

/// Why starting MPI would abort this process, or "".
std::string why_mpi_cannot_start();

/// Starts MPI, and has it finalised at exit, unless the program has started it. Throws if this thread may not call it.
void start_mpi();

bool mpi_is_running();
bool mpi_has_ended();

[[noreturn]] void abort_mpi(std::string_view reason);

/// The rendezvous of a group's ranks before each collective call: an all-gather of the call's name.
///
/// A rank that leaves the group joins that all-gather too, with an empty name, and does not finalise MPI until the
/// others have joined it. A rank that waits here therefore always learns either that the others have arrived or that
/// one has left, and needs no deadline.
class Rendezvous {
 public:
  /// All ranks of `comm` call this. The rendezvous lasts until every rank has left it.
  static std::shared_ptr<Rendezvous> open(MPI_Comm comm);
  /// For a process that is exiting: leaves all groups and waits for the other ranks. Aborts the job if another rank has
  /// gone on to a call that can now never complete. That rank in turn waits here for the abort, because Open MPI 4's
  /// mpirun may crash or hang if a job is aborted while some of its ranks are deep in MPI_Finalize.
  static void leave_all();
  /// Whether this process is known to be out of step with others, so that the job may be aborted at any moment.
  static bool any_is_broken();

  explicit Rendezvous(MPI_Comm comm);

  /// Announces `call`. Once the request is complete, `check_arrivals` tells how it went.
  MPI_Request& arrive(std::string_view call);
  /// Throws unless all ranks came to the same call.
  void check_arrivals();
  /// Announces that this rank has left the group. Never waits.
  void leave();
  /// Records that the ranks are out of step for good, so that the job is aborted when this process ends.
  void mark_broken(const std::string& reason);
  /// If the rendezvous is closed, throws Error with the reason.
  void check_open() const;

 private:
  using Name = std::array<char, 64>;

  /// Whether the all-gather that `leave` started has completed, or never will. False while an abort is awaited.
  bool is_settled();

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  Name mine_{};
  std::vector<Name> all_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  bool closed_ = false;
  bool must_abort_ = false;
  bool awaits_abort_ = false;  ///< another rank left early, and will abort the job
  std::string reason_;
};

}  // namespace yoke::detail
