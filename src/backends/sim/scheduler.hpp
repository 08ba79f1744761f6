#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "backends/sim/heap.hpp"
#include "backends/sim/link_model.hpp"
#include "backends/sim/region.hpp"

namespace yoke::sim {

struct Access {
  Region region;
  bool writes;
  std::shared_ptr<Block> block;  ///< null for memory that the simulation did not allocate
};

/// One kernel, copy, allocation or free.
struct Work {
  std::string name;
  std::vector<Access> accesses;
  std::vector<Transfer> transfers;
  std::function<void()> run;
  bool hangs = false;
  /// Waits for something outside the simulation, which may in turn wait for anything issued so far.
  bool blocks = false;
};

/// For each timeline, how many of its operations happen before some point.
using VectorClock = std::vector<std::uint64_t>;

struct Point {
  VectorClock clock;
  Seconds modelled{};
  bool hung = false;  ///< the point is never reached; `clock` then covers only the work that does run
};

/// Checks the order of work as it is issued, and runs it only when a host thread waits. Thread-safe.
///
/// Work that any host thread has seen finish is ordered before everything that is issued later. Its records are then
/// dropped, so the cost of checking new work is proportional to the work that is concurrent with it.
class Scheduler {
 public:
  Scheduler(const Machine& machine, std::uint64_t seed) : links_(machine), random_(seed) {}

  /// Adds a timeline for a stream, and returns its index in the vector clocks.
  std::size_t open_timeline(std::string label);
  /// Its work must have finished or hung.
  void close_timeline(std::size_t id);

  /// Throws SimViolation, and drops the work, if it conflicts with work that is not ordered before it.
  void issue(std::size_t id, Work work);
  void wait(std::size_t id, const Point& point);
  [[nodiscard]] Point end_of(std::size_t id);

  /// Runs all the work before `point`, and a random amount of other work. Returns false if the point is hung.
  bool finish(const Point& point);
  /// Like `finish`, but may stop early and return false.
  bool poll(const Point& point);
  /// Throws a deferred violation, or else the first exception of a timeline's work if that was before `point`.
  void rethrow(std::size_t id, const Point& point, bool forget);

  /// Defers a violation unless the host has seen all work on this block finish.
  void check_unused(const Block& block);
  /// Records a violation and throws it.
  [[noreturn]] void violate(const std::string& message);
  /// Makes the host's next wait throw this violation. For one that is found in a destructor, which cannot throw.
  void defer(const std::string& message);

  [[nodiscard]] std::uint64_t random();
  [[nodiscard]] std::vector<std::string> violations();
  [[nodiscard]] std::size_t bytes_sent(int from, int to);
  [[nodiscard]] Seconds modelled_time();

 private:
  struct Operation {
    VectorClock after;
    std::function<void()> run;
    bool blocks;
  };
  /// What an operation touches, kept until the host has seen it finish.
  struct Record {
    std::uint64_t number;
    std::string name;
    std::vector<Access> accesses;
  };
  struct Timeline {
    std::string label;  ///< empty once closed
    Point end;
    std::deque<Operation> pending;
    std::deque<Record> records;
    std::uint64_t issued = 0;
    std::uint64_t done = 0;
    bool running = false;
    std::exception_ptr error;
    std::uint64_t error_number = 0;
  };

  [[nodiscard]] std::string find_conflict(const Timeline& timeline, const Work& work) const;
  [[nodiscard]] bool has_run(const VectorClock& clock) const;
  [[nodiscard]] Timeline* pick(const VectorClock& goal, bool only_needed);
  void run_next(Timeline& timeline, std::unique_lock<std::mutex>& lock);
  bool advance(const Point& point, bool may_stop);

  std::mutex mutex_;
  std::condition_variable progressed_;
  std::deque<Timeline> timelines_;
  LinkModel links_;
  std::mt19937_64 random_;
  Timeline* favourite_ = nullptr;
  Seconds host_time_{};
  Seconds last_end_{};
  std::vector<std::string> violations_;
  std::string deferred_;
};

}  // namespace yoke::sim
