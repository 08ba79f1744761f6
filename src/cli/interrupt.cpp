#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>

#include <pthread.h>

#include <yoke/core/deadline.hpp>

#include "interrupt.hpp"

namespace yoke::cli {
namespace {

std::atomic<int> received_signal{0};
std::atomic<bool> command_knows{false};
std::atomic<bool> command_will_look{false};

/// Only a person sends Ctrl-C twice. Slurm repeats its other signals, and follows them with SIGKILL itself.
bool is_told_again(const sigset_t& signals, const Stopwatch& since_first) {
  constexpr Seconds echo(0.25);  // a launcher may pass on a signal that the terminal has already sent
  const timespec pause{.tv_sec = 0, .tv_nsec = 100'000'000};
  return sigtimedwait(&signals, nullptr, &pause) == SIGINT && since_first.elapsed() > echo;
}

// A thread, unlike a signal handler, may take locks and remove files.
[[noreturn]] void await_signals(const sigset_t& signals) {
  int number = 0;
  sigwait(&signals, &number);
  received_signal = number;
  constexpr Seconds grace(3);
  const Stopwatch watch;
  while (!is_told_again(signals, watch) && (watch.elapsed() < grace || command_knows || command_will_look)) {
  }
  std::fputs("yoke: interrupted\n", stderr);
  std::quick_exit(Interrupted::exit_status());
}

}  // namespace

int Interrupted::exit_status() { return 128 + (received_signal != 0 ? received_signal.load() : SIGINT); }

void watch_for_interrupts() {
  // A closed pipe or a file size limit then fails the write, and the error unwinds like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGUSR1);  // mpirun passes this one on, and then does not kill the ranks
  const bool under_nohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (!under_nohup) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  if (!under_nohup) std::signal(SIGHUP, SIG_DFL);
  std::thread(await_signals, signals).detach();
}

PatientInterrupts::PatientInterrupts(bool wanted) { command_will_look = wanted; }

PatientInterrupts::~PatientInterrupts() { command_will_look = false; }

bool interrupted() {
  if (received_signal == 0) return false;
  command_knows = true;
  return true;
}

}  // namespace yoke::cli
