#pragma once

#include <yoke/core/error.hpp>

namespace yoke::cli {

/// Ends a command that was asked to stop. Unwinding removes its unfinished files.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}

  /// 130 for Ctrl-C, and for a rank that was told to stop by another; otherwise 128 plus the signal.
  [[nodiscard]] static int exit_status();
};

/// Takes over SIGINT, SIGTERM, SIGUSR1 and SIGHUP; call it before any thread starts. The first signal asks the command
/// to stop. A later Ctrl-C, or three seconds in which the command does not look, ends the process at once by
/// `std::quick_exit`, which also removes unfinished files.
void watch_for_interrupts();

/// Whether a signal has asked the command to stop. Cheap: long loops poll it.
bool interrupted();

/// While one lives and is `wanted`, the first signal waits for the command to look, however long that takes.
class PatientInterrupts {
 public:
  explicit PatientInterrupts(bool wanted);
  PatientInterrupts(const PatientInterrupts&) = delete;
  PatientInterrupts& operator=(const PatientInterrupts&) = delete;
  ~PatientInterrupts();
};

inline void throw_if_interrupted() {
  if (interrupted()) throw Interrupted();
}

}  // namespace yoke::cli
