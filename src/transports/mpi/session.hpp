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

/// Where the ranks of a group meet before each call. One that leaves says so here too, with no call, and MPI does not
/// end until the rest have answered. So a rank that waits at the door needs no deadline.
class Door {
 public:
  /// All ranks of `comm` call this. The door lasts until every rank has left it.
  static std::shared_ptr<Door> open(MPI_Comm comm);
  /// For a process that is ending: leaves all doors and waits for the other ranks. Aborts if that strands one.
  static void leave_all();
  /// Whether this process is known to be out of step with others, so that the job may be aborted at any moment.
  static bool any_is_broken();

  explicit Door(MPI_Comm comm);

  /// Announces `call`. Once the request is complete, `check_arrivals` tells how it went.
  MPI_Request& arrive(std::string_view call);
  /// Throws unless all ranks came to the same call.
  void check_arrivals();
  /// Never waits.
  void leave();
  /// Records that the ranks are out of step for good, so that the job is aborted when this process ends.
  void break_down(const std::string& reason);
  /// Throws what closed the door, if anything has.
  void check_open() const;

 private:
  using Name = std::array<char, 64>;

  /// Whether the others have answered this rank's leaving, or never will.
  bool is_settled();

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  Name mine_{};
  std::vector<Name> all_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  bool closed_ = false;
  bool must_abort_ = false;
  std::string reason_;
};

}  // namespace yoke::detail
