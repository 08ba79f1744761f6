// Runs loops whose tests are evaluated on the devices. The host issues a batch of turns without knowing which will pass
// the test. Once one has, a flag on each device turns the rest into no-ops, so nothing needs to be rolled back. The
// host then reads how many turns ran, which tells it which buffers hold the fields.

#include <algorithm>

#include <fmt/core.h>

#include "stencil/run/run.hpp"

namespace yoke::detail {
namespace {

/// A batch is issued as several short scripts, because short ones recur and can be replayed as graphs. A script ends
/// after `script_turns` passes of the loop, or after one with at least `long_turn_instructions` instructions.
constexpr int script_turns = 8;
constexpr std::size_t long_turn_instructions = 32;

class DeviceLoop {
 public:
  DeviceLoop(Executor& executor, Run& run)
      : executor_(executor),
        graph_(executor.step().graph),
        plan_(executor.plan()),
        run_(run),
        writer_(executor.begin_run()),
        last_counts_(graph_.sequences.size(), script_turns) {}

  void run() {
    run_.watch.restart();
    run_.values = run_.registers.values();
    executor_.upload_scalars(run_.values, run_.test);
    Pace pace;
    while (!run_.is_over()) run_steps(pace);
    executor_.step().grids.front()->sync();
    executor_.end_run(writer_.buffers());
    run_.result.seconds += run_.watch.elapsed().count();
  }

 private:
  struct Batch {
    int turns = 0;  ///< that really ran
    bool passed = false;
    DeviceScalars::Snapshot scalars;
  };

  void run_steps(Pace& pace) {
    const int wanted = run_.test.empty() ? batch_slots : pace.next();
    const Batch batch = run_batch(0, std::min<std::int64_t>(wanted, run_.end - run_.steps_done), run_.steps_done);
    const std::vector<double> cancels = executor_.gather({run_.options.cancel && run_.options.cancel() ? 1.0 : 0.0});
    for (const PointRunner& points : executor_.points()) points.gather(batch.turns);
    const std::size_t count = run_.values.size();
    for (int slot = 0; slot < batch.turns; ++slot) {
      if (!batch.scalars.log.empty())
        std::ranges::copy(batch.scalars.log.subspan(slot * count, count), run_.values.begin());
      run_.publish(executor_, slot, true);
    }
    run_.result.converged = batch.passed;
    run_.result.cancelled = std::ranges::max(cancels) != 0 && !run_.is_over();
    if (!run_.test.empty()) pace.observe(batch.turns, distance(run_.test));
  }

  void run_inner_loop(int sequence, std::int64_t step) {  // NOLINT(misc-no-recursion): loops nest
    const Sequence& loop = graph_.sequences[sequence];
    Pace pace(last_counts_[sequence]);
    std::int64_t done = 0;
    for (bool passed = false; !passed && done < loop.count && run_.failure.empty();) {
      const int wanted = loop.test.empty() ? batch_slots : pace.next();
      const Batch batch = run_batch(sequence, std::min<std::int64_t>(wanted, loop.count - done), step);
      done += batch.turns;
      passed = batch.passed;
      if (loop.test.empty() || passed || !run_.failure.empty()) continue;
      pace.observe(batch.turns, distance(loop.test));
      if (done < loop.count) continue;
      run_.failure = fmt::format("the test of a repeat_until has not passed after {} times, in step {}", done, step);
    }
    last_counts_[sequence] = static_cast<int>(std::clamp<std::int64_t>(done + 1, 1, batch_slots));
    const auto failure = executor_.step().failures.find(sequence);
    if (failure == executor_.step().failures.end() || !run_.failure.empty()) return;
    run_.failure = failure->second(
        [&](const Measure& scalar) { return run_.values.at(run_.registers.of(scalar.state()->scalar)); });
  }

  [[nodiscard]] double distance(const ScalarCode& test) const {
    std::vector<double> values = run_.values;
    evaluate(test, values);
    return distance_to_pass(test, values);
  }

  [[nodiscard]] bool is_issued_in_batches(const Pass& pass) const {
    const auto* loop = std::get_if<node::Loop>(&pass);
    return loop != nullptr && plan_.sequences[loop->sequence].is_issued_in_batches;
  }

  /// Issues up to `most` turns of a sequence, and waits for them.
  Batch run_batch(int sequence, std::int64_t most, std::int64_t step) {  // NOLINT(misc-no-recursion)
    const SequencePlan& plan = plan_.sequences[sequence];
    const ScalarCode& test = sequence == 0 ? run_.test : graph_.sequences[sequence].test;
    const bool nests = std::ranges::any_of(plan.passes, [&](const Pass& pass) { return is_issued_in_batches(pass); });
    const auto turns = static_cast<int>(std::min<std::int64_t>(most, nests ? 1 : executor_.longest_batch(sequence)));
    const bool logs = sequence == 0 && run_.watches && std::ranges::any_of(run_.registers, &Register::is_changed);

    writer_.add(instruction::StartBatch{sequence});
    issue();
    std::vector<Buffers> after;  // the buffers after each turn, if a test can end the batch early
    for (int slot = 0, passes = 1; slot < turns && run_.failure.empty(); slot += plan.depth, ++passes) {
      Turn turn{.step = sequence == 0 ? step + slot : step,
                .slot = slot,
                .sweeps = std::min(plan.depth, turns - slot),
                .exact = true,
                .logs = logs,
                .gate = {test.empty() ? -1 : sequence}};
      turn.tests = sequence == 0 ? run_.is_tested(turn.step) : !test.empty();
      const std::size_t written = writer_.size();
      add_turn(sequence, turn);
      const bool is_long = writer_.size() >= written + long_turn_instructions;
      if (!test.empty()) after.push_back(writer_.buffers());
      if (passes % script_turns == 0 || is_long) issue();
    }
    issue();

    Batch batch{turns, false, executor_.scalars().read(logs ? turns : 0)};
    std::ranges::copy(batch.scalars.registers, run_.values.begin());
    const LoopFlags& flags = batch.scalars.flags[sequence];
    if (!run_.failure.empty()) return {};  // an inner loop has failed, part of the way through this turn
    if (flags.outcome != LoopFlags::running && flags.turns < turns) {
      batch.turns = flags.turns;
      // Exchanges still run in the skipped turns, and may have filled a buffer's halo by another field's rules.
      for (FieldBuffers& field : after[flags.turns - 1]) field.valid_halo = {};
      writer_.roll_back(after[flags.turns - 1]);
    }
    batch.passed = flags.outcome == LoopFlags::passed;
    if (batch.scalars.integer_error != IntegerError::none) {
      run_.fail_on_integer(batch.scalars.integer_error);
    } else if (flags.outcome == LoopFlags::undecided) {
      run_.fail_undecided(test, sequence == 0 ? fmt::format("after {} steps", step + batch.turns)
                                              : fmt::format("in a repeat_until of step {}", step));
    }
    return batch;
  }

  /// Appends one turn. An inner loop that is issued in batches is run to its end before the turn goes on.
  void add_turn(int sequence, const Turn& turn) {  // NOLINT(misc-no-recursion)
    const std::vector<Pass>& passes = plan_.sequences[sequence].passes;
    if (sequence == 0) {
      executor_.produce(turn);
      ++run_.result.passes;
    }
    std::size_t first = 0;
    for (std::size_t position = 0; position < passes.size() && run_.failure.empty(); ++position) {
      if (!is_issued_in_batches(passes[position])) continue;
      writer_.add_turn(sequence, turn, std::exchange(first, position + 1), position);
      run_inner_loop(std::get<node::Loop>(passes[position]).sequence, turn.step);
    }
    if (run_.failure.empty()) writer_.add_turn(sequence, turn, first);
  }

  void issue() {
    const Stopwatch watch;
    executor_.issue(writer_.take());
    run_.result.issue_seconds += watch.elapsed().count();
  }

  Executor& executor_;
  const StepGraph& graph_;
  const PassPlan& plan_;
  Run& run_;
  ScriptWriter writer_;
  std::vector<int> last_counts_;  ///< for each inner loop, the size of its first batch next time
};

}  // namespace

void run_with_device_scalars(Executor& executor, Run& run) { DeviceLoop(executor, run).run(); }

}  // namespace yoke::detail
