#pragma once

#include <map>
#include <vector>

#include "stencil/bound_step.hpp"
#include "stencil/plan/script.hpp"
#include "stencil/run/small_kernels.hpp"

namespace yoke::detail {

/// The registers and loop flags of a step whose scalars stay on the devices. Every device has its own copy. The copies
/// agree to the bit: each device adds up the same accumulators as integers, where order does not matter, and then runs
/// the same code on the totals.
class DeviceScalars {
 public:
  /// What the first local device held when its work was done.
  struct Snapshot {
    std::span<const LoopFlags> flags;  ///< for each sequence
    IntegerError integer_error;
    std::span<const double> registers;
    std::span<const double> log;  ///< [turn][register]
  };

  /// Collective.
  DeviceScalars(const BoundStep& step, const PassPlan& plan, Transport& transport);

  /// Uploads the registers and the run's stopping test to every device. Returns true if memory was reallocated, which
  /// invalidates captured graphs.
  bool start_run(std::span<const double> registers, const ScalarCode& test);
  /// Reads a snapshot, with that many turns of the log, and waits for all local devices.
  [[nodiscard]] Snapshot read(int logged_turns) const;

  [[nodiscard]] double* registers(int local) const { return at<double>(local, registers_offset_); }
  [[nodiscard]] LongAccumulator* accumulators(int local) const;
  /// Null for no gate.
  [[nodiscard]] const int* flag(int local, const Gate& gate) const;
  /// The messages that send each device's accumulators of these reductions to all the others.
  [[nodiscard]] std::vector<Message> shares(const std::vector<int>& reductions) const;

  void start_batch(int local, const Stream& stream, int sequence) const;
  void run(int local, const Stream& stream, const instruction::Scalars& instruction) const;

 private:
  struct Range {
    int first = 0;
    int size = 0;
  };

  template <class T>
  [[nodiscard]] T* at(int local, std::size_t offset) const {
    return reinterpret_cast<T*>(memory_[local].data() + offset);
  }
  Range append(const ScalarCode& code);

  const BoundStep& step_;
  const PassPlan& plan_;
  std::unique_ptr<TeamMemory> accumulators_;

  ScalarCode code_;  ///< of all passes and tests, with the run's own test last
  std::map<std::pair<int, int>, Range> passes_;
  std::vector<Range> tests_;
  std::size_t register_count_ = 0;

  // Each device's memory holds, in order: the code, the flags and the word for a IntegerError, the registers, and the
  // log.
  std::size_t flags_offset_ = 0;
  std::size_t registers_offset_ = 0;
  std::size_t log_offset_ = 0;
  std::vector<Buffer> memory_;
  Buffer mirror_;  ///< a pinned copy of the first device's memory
};

}  // namespace yoke::detail
