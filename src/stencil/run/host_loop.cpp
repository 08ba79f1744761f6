// The devices run a batch of steps on their own, and the host then tests every step of the batch at once. The fast sums
// that it tests depend slightly on the split and the depth, so they never stop a run. If one passes the test, or is
// within its error bound of passing, the run rolls back to the start of the batch and repeats it with exact sums at
// that step. Only exact sums decide, so the run stops at the same step at any depth and on any split.
//
// A fused pass sums squares of floats in float. If the user would see such a sum that has overflowed, or that may have
// lost terms to underflow, those steps are repeated too. They then run unfused, which sums squares in double.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/size.hpp>

#include "stencil/run/run.hpp"

namespace yoke::detail {
namespace {

struct Batch {
  std::int64_t first = 0;
  int steps = 0;
  int first_exact = 0;  ///< the slot from which sums are exact
  std::vector<Turn> turns;
  std::size_t issued = 0;
  Buffers start;
  Buffers before_last_pass;

  [[nodiscard]] std::int64_t end() const { return first + steps; }
  [[nodiscard]] bool is_fused(int slot) const {
    return std::ranges::any_of(turns, [&](const Turn& turn) {
      return turn.sweeps > 1 && slot >= turn.slot && slot < turn.slot + turn.sweeps;
    });
  }
};

class HostLoop {
 public:
  HostLoop(Executor& executor, Rollback rollback, Run& run)
      : executor_(executor),
        graph_(executor.step().graph),
        rollback_(rollback),
        run_(run),
        writer_(executor.begin_run()),
        depth_(executor.plan().sequences.front().depth),
        narrow_squares_(run.wants_sums && depth_ > 1 && graph_.only_stage(0) >= 0 &&
                        graph_.stages.front().narrow_squares),
        done_(run.steps_done) {
    for (const Decomposition& split : executor.plan().splits)
      cells_ = std::max(cells_, static_cast<double>(split.domain.cells_and_ghosts().cells()));
    run_.values = run_.registers.values();
    errors_.resize(run_.values.size());
    magnitudes_.resize(graph_.reductions.size());
  }

  void run() {
    writer_.add_first_halos();
    if (const Script halos = writer_.take(); !halos.instructions.empty()) {
      executor_.issue(halos);
      executor_.quiesce();
    }
    run_.watch.restart();
    while (!run_.is_over()) run_batch();
    if (ahead_) roll_back(ahead_->start, ahead_->first);
    executor_.step().grids.front()->sync();
    executor_.end_run(writer_.buffers());
    run_.result.seconds += run_.watch.elapsed().count();
  }

 private:
  void run_batch() {
    Batch batch = ahead_ ? *std::exchange(ahead_, std::nullopt) : plan_batch(done_);
    if (batch.issued == 0) batch.start = writer_.keep(rollback_);
    issue(batch, batch.turns.size());
    executor_.mark();
    if (may_look_ahead(batch)) {
      // Issue the next batch's first pass now. It fits in the spare buffer, and keeps the devices busy while the host
      // checks this batch.
      ahead_ = plan_batch(batch.end());
      ahead_->start = writer_.buffers();
      issue(*ahead_, 1);
    }
    executor_.wait_for_mark();
    const bool cancelled = collect(batch);
    if (!accept(batch)) return;
    if (ahead_ && rollback_ == Rollback::pin) writer_.protect(ahead_->start);
    run_.result.cancelled = cancelled && !run_.is_over() && !sum_may_be_inaccurate(batch, batch.steps - 1);
  }

  /// Whether each batch must be a single pass, so that its sums can be checked while its input still exists.
  [[nodiscard]] bool has_one_pass_per_batch() const {
    return narrow_squares_ && run_.watches && rollback_ == Rollback::never;
  }

  [[nodiscard]] bool may_look_ahead(const Batch& batch) const {
    if (graph_.only_stage(0) < 0 || batch.end() == run_.end || has_one_pass_per_batch() || unfused_) return false;
    return run_.test.empty() ||
           (executor_.reads_norm_late() && rollback_ == Rollback::pin && batch.first_exact == batch.steps);
  }

  [[nodiscard]] Batch plan_batch(std::int64_t first) const {
    int longest = has_one_pass_per_batch() && !unfused_ ? depth_ : executor_.longest_batch(0);
    // Shorten the batch as the test nears passing, since steps that are rolled back are wasted. A single fused stage is
    // the exception: its extra steps cost less than an extra wait for the host.
    if (!run_.test.empty() && rollback_ != Rollback::never && (depth_ == 1 || graph_.only_stage(0) < 0) &&
        first > exact_step_)
      longest = std::min(longest, round_up(pace_.next(), depth_));
    Batch batch{.first = first, .steps = static_cast<int>(std::min<std::int64_t>(longest, run_.end - first))};
    batch.first_exact = batch.steps;
    for (int slot = 0; slot < batch.steps && !run_.test.empty(); ++slot) {
      const std::int64_t step = first + slot;
      if (step == exact_step_ || step + 1 == run_.end || (rollback_ == Rollback::never && run_.is_tested(step))) {
        batch.first_exact = slot;
        batch.steps = slot + 1;
      }
    }
    if (graph_.wants_exact_sums()) batch.first_exact = 0;

    for (int slot = 0; slot < batch.steps; slot += batch.turns.back().sweeps) {
      const int fast = batch.first_exact - slot;
      batch.turns.push_back({first + slot, slot, std::clamp(fast, 1, unfused_ ? 1 : depth_), fast <= 0});
      batch.turns.back().is_followed = slot + batch.turns.back().sweeps < batch.steps;
    }
    return batch;
  }

  /// Issues a batch's turns up to `end`, and then the totals, unless the batch is being issued ahead.
  void issue(Batch& batch, std::size_t end) {
    const Stopwatch watch;
    for (; batch.issued < end; ++batch.issued, ++run_.result.passes) {
      const Turn& turn = batch.turns[batch.issued];
      if (batch.issued + 1 == batch.turns.size()) batch.before_last_pass = writer_.buffers();
      executor_.produce(turn);
      writer_.add_turn(0, turn);
    }
    if (!graph_.reductions.empty() && (!ahead_ || &batch != &*ahead_))
      writer_.add(instruction::Totals{batch.steps, batch.first_exact});
    executor_.issue(writer_.take());
    run_.result.issue_seconds += watch.elapsed().count();
  }

  /// Fills `totals_` from all ranks. True if any has cancelled.
  bool collect(const Batch& batch) {
    totals_ = executor_.totals().fast_shares(batch.first_exact);
    std::vector<double> words{run_.options.cancel && run_.options.cancel() ? 1.0 : 0.0};
    for (const Partial& share : totals_) words.insert(words.end(), {share.value, share.magnitude});
    const std::vector<double> all = executor_.gather(words);
    bool cancelled = false;
    for (const double* rank = all.data(); rank != all.data() + all.size(); rank += words.size()) {
      cancelled = cancelled || rank[0] != 0;
      for (std::size_t entry = 0; entry < totals_.size(); ++entry) {
        const Partial share{rank[1 + 2 * entry], rank[2 + 2 * entry]};
        const ReduceOp op = graph_.reductions[entry % graph_.reductions.size()].op;
        totals_[entry] = rank == all.data() ? share : combine(op, totals_[entry], share);
      }
    }
    std::ranges::move(executor_.totals().exact_totals(batch.first_exact, batch.steps), std::back_inserter(totals_));
    for (const PointRunner& points : executor_.points()) points.gather(batch.steps);
    return cancelled;
  }

  [[nodiscard]] std::span<const Partial> totals_of(int slot) const {
    return std::span(totals_).subspan(slot * graph_.reductions.size(), graph_.reductions.size());
  }

  /// Whether a sum has overflowed, or is so small that underflow in float could have affected it.
  [[nodiscard]] bool is_outside_floats(int slot) const {
    for (std::size_t number = 0; number < graph_.reductions.size(); ++number) {
      const Partial& total = totals_of(slot)[number];
      const double size = std::abs(total.value) + total.magnitude;
      const ReductionNode& reduction = graph_.reductions[number];
      if (reduction.op == ReduceOp::sum && !reduction.integer && (size <= 0x1p-124 * cells_ || !std::isfinite(size)))
        return true;
    }
    return false;
  }
  /// Whether the step summed squares in float and may have lost accuracy by it.
  [[nodiscard]] bool sum_may_be_inaccurate(const Batch& batch, int slot) const {
    return narrow_squares_ && batch.is_fused(slot) && is_outside_floats(slot);
  }

  /// Puts a step's totals in the registers, with bounds on the errors that its sums have, or would have if not exact.
  void load(const Batch& batch, int slot) {
    for (std::size_t number = 0; number < graph_.reductions.size(); ++number) {
      const ReductionNode& reduction = graph_.reductions[number];
      const Partial& total = totals_of(slot)[number];
      // Adding zero turns -0 into +0. Which of the two a minimum keeps would depend on the split.
      run_.values[reduction.result] = total.value + 0.0;
      if (reduction.op != ReduceOp::sum) continue;
      if (slot < batch.first_exact) magnitudes_[number] = total.magnitude;
      // At most 2^10 terms are added in float, each with a relative error of 2^-24, before the sum moves to a double. A
      // square can also underflow in float.
      errors_[reduction.result] = 0x1p-14 * (std::abs(total.value) + 2 * magnitudes_[number]);
      if (narrow_squares_ && batch.is_fused(slot)) errors_[reduction.result] += 0x1p-145 * cells_;
    }
  }

  [[nodiscard]] bool has_overflowed(int slot) const {
    for (std::size_t number = 0; number < graph_.reductions.size(); ++number) {
      const ReductionNode& reduction = graph_.reductions[number];
      const Partial& total = totals_of(slot)[number];
      if (reduction.integer && (total.magnitude >= exact_integers ||
                                (total.value != identity(reduction.op) && !(std::abs(total.value) < exact_integers))))
        return true;
    }
    return false;
  }

  /// Checks and publishes the batch's steps in order. Returns false after a rollback, when some must be run again.
  bool accept(const Batch& batch) {
    for (auto slot = static_cast<int>(std::min<std::int64_t>(run_.steps_done - batch.first, batch.steps));
         slot < batch.steps; ++slot) {
      const std::int64_t step = batch.first + slot;
      const bool exact = slot >= batch.first_exact;
      const bool last = slot + 1 == batch.steps;
      load(batch, slot);
      if (run_.is_tested(step) && !(exact && last) && (exact ? evaluate(run_.test, run_.values) != 0 : might_stop())) {
        exact_step_ = step;
        unfused_ = unfused_ || sum_may_be_inaccurate(batch, slot);
        roll_back(batch.start, batch.first);
        return false;
      }
      if ((run_.watches || step + 1 == run_.end) && sum_may_be_inaccurate(batch, slot)) {
        unfused_ = true;
        const bool from_start = run_.watches && rollback_ == Rollback::pin;
        roll_back(from_start ? batch.start : batch.before_last_pass,
                  from_start ? batch.first : batch.turns.back().step);
        return false;
      }
      if (exact && last && !run_.test.empty()) decide(step);
      if (has_overflowed(slot)) run_.fail_overflowed();
      run_.publish(executor_, slot, exact);
    }
    if (!run_.test.empty()) {
      evaluate(run_.test, run_.values);
      pace_.observe(batch.steps, distance_to_pass(run_.test, run_.values));
    }
    unfused_ = unfused_ && (run_.steps_done > batch.end() || is_outside_floats(batch.steps - 1));
    done_ = batch.end();
    return true;
  }

  [[nodiscard]] bool might_stop() const { return might_pass(run_.test, run_.values, errors_); }

  void decide(std::int64_t step) {
    const double outcome = evaluate(run_.test, run_.values);
    if (std::isnan(outcome) && (run_.is_tested(step) || step + 1 == run_.end))
      run_.fail_undecided(run_.test, fmt::format("after {} steps", step + 1));
    run_.result.converged = outcome == 1 && run_.is_tested(step);
    // While the sums stay this close, going straight to exact ones saves running each batch twice.
    if (might_stop()) exact_step_ = step + 1;
  }

  void roll_back(const Buffers& buffers, std::int64_t step) {
    if (ahead_ && !graph_.reductions.empty()) {
      // Clear the slots of the pass that was issued ahead, since it is being rolled back.
      const Turn& turn = ahead_->turns.front();
      writer_.add(instruction::Totals{turn.sweeps, turn.exact ? 0 : turn.sweeps});
      executor_.issue(writer_.take());
    }
    executor_.quiesce();
    writer_.roll_back(buffers);
    done_ = step;
    ahead_.reset();
  }

  Executor& executor_;
  const StepGraph& graph_;
  Rollback rollback_;
  Run& run_;
  ScriptWriter writer_;
  int depth_;
  bool narrow_squares_;
  double cells_ = 0;
  /// The number of steps that the fields have been through, once the streams are idle. After a rollback, the user may
  /// already have seen later steps.
  std::int64_t done_;
  std::optional<Batch> ahead_;
  std::vector<Partial> totals_;     ///< [slot][reduction]
  std::vector<double> errors_;      ///< for each register
  std::vector<double> magnitudes_;  ///< for each reduction, of its latest fast sum
  /// The step whose sums must be exact, because its test may pass.
  std::int64_t exact_step_ = -1;
  /// Set while sums are outside the range of float. Steps then run unfused.
  bool unfused_ = false;
  Pace pace_;
};

}  // namespace

void run_with_host_totals(Executor& executor, Rollback rollback, Run& run) { HostLoop(executor, rollback, run).run(); }

}  // namespace yoke::detail
