#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>

#include "stencil/run/run.hpp"
#include "stencil/tuning/rehearsal.hpp"
#include "stencil/tuning/scratch.hpp"

namespace yoke::detail {
namespace {

/// The cells that a digest covers: all of a small grid, and for a large one, thin rods along each axis through its
/// corners and its middle. The rods cross every cut between devices and tiles, whereas reading everything back would
/// take longer than the timing itself.
std::vector<Box<3>> checked_boxes(const Domain& domain) {
  const Box<3> whole = domain.cells();
  if (whole.cells() <= 1 << 16 || domain.dimensions == 1) return {whole & whole.with(2, 0, 1 << 20)};
  std::vector<Box<3>> rods;
  for (int along = domain.first_axis(); along < 3; ++along) {
    for (const int half : {0, 1, 2}) {
      Box<3> rod = whole;
      for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t middle = domain.size[axis] * half / 2;
        if (axis != along) rod = rod.with(axis, middle - 2, middle + (half == 1 ? 0 : 2));
      }
      for (int axis = 0; axis < domain.first_axis(); ++axis) rod = rod.with(axis, 0, 1);
      rods.push_back(rod & whole);
    }
  }
  return rods;
}

}  // namespace

std::string_view transport_of(const Choice& choice) {
  return choice.model == "auto" ? "auto" : find_model(choice.model).transport;
}

void Rehearsal::with_executor(const Choice& choice, const std::function<void(Executor&)>& body) {
  const std::string scene =
      fmt::format("{} {} {}", transport_of(choice), static_cast<int>(choice.split), choice.listed_order);
  try {
    step_.team().processes().collectively("trying a candidate", [&] {
      constexpr std::size_t most_ready = 16;  // each holds its rings of partial sums
      // A wider halo means a new layout, and moving to it would take a third copy.
      if (scene_ && (scene_->name != scene || choice.depth > deepest_ || (choice.depth == 0 && deepest_ != 0)))
        scene_.reset();
      if (!scene_) {
        scene_.emplace(scene, scratch_step(step_, choice.splits(step_)));
        deepest_ = choice.depth;
      }
      auto& executors = scene_->executors;
      if (executors.size() >= most_ready && !executors.contains(choice.name())) executors.clear();
      std::unique_ptr<Executor>& executor = executors[choice.name()];
      if (!executor || !executor->fits_layouts())
        executor = make_executor(scene_->step, choice.applied_to(options_), {}, {});
      executor->ignore_stray_reads();
      body(*executor);
    });
  } catch (...) {
    if (scene_) {
      for (const auto& [name, executor] : scene_->executors) {
        if (executor) executor->drain();
      }
    }
    scene_.reset();
    throw;
  }
}

/// On the host, functors must see only values that the user's fields have or will have, so every run starts from a
/// fresh copy of them. A GPU gets a synthetic pattern.
void Rehearsal::fill() {
  BoundStep& scratch = scene_->step;
  for (std::size_t field = 0; field < scratch.fields.size(); ++field) {
    if (device().runs_host_code) {
      copy_values(*step_.fields[field], *scratch.fields[field]);
    } else {
      fill_pattern(*scratch.fields[field], static_cast<std::int64_t>(field) + 1);
    }
  }
  for (std::size_t number = 0; number < scratch.registers.size(); ++number) {
    if (scratch.registers[number].scalar)
      scratch.registers[number].scalar->value = step_.registers[number].scalar->value;
  }
  scene_->filled = true;
}

double Rehearsal::timed_run(Executor& executor, std::int64_t steps) const {
  std::int64_t steps_done = steps_.first;
  Run run(scene_->step, steps_done, nullptr, {steps});
  run.wants_sums = false;
  execute(executor, Rollback::never, run);
  if (!run.failure.empty()) throw Unavailable("on scratch data, " + run.failure);
  return run.result.seconds;
}

/// Returns the seconds of a step.
double Rehearsal::run(Executor& executor, std::int64_t steps) {
  if (!scene_->filled || device().runs_host_code) fill();
  if (device().runs_host_code) steps = std::min(steps, steps_.most);
  if (!device().modelled_time) return timed_run(executor, steps) / static_cast<double>(steps);

  const std::vector<Stream>& streams = step_.streams();
  const auto now = [&] {
    Event event(streams.front().device(), Event::Timing::on);
    for (const Stream& stream : streams) streams.front().wait(stream.record());
    streams.front().record(event);
    for (const Stream& stream : streams) stream.wait(event);
    event.sync();
    return event;
  };
  static_cast<void>(timed_run(executor, 0));  // fills the halos
  const Event start = now();
  static_cast<void>(timed_run(executor, steps));
  return now().since(start).count() / static_cast<double>(steps);
}

double Rehearsal::seconds_per_step(const Choice& choice) {
  constexpr double sample_seconds = 0.004;
  constexpr double most_passes = 200;
  const bool is_modelled = device().modelled_time;
  double seconds = 0;
  with_executor(choice, [&](Executor& executor) {
    const int depth = executor.plan().sequences.front().depth;
    std::int64_t& passes = passes_[choice.name()];
    // One pass warms the step up, and the first time also shows how many passes make a sample. An even number of passes
    // ends in the buffers that it started in.
    seconds = run(executor, depth);
    const double pass = depth * std::ranges::max(step_.team().processes().all_gather_values<double>({&seconds, 1}));
    if (passes == 0)
      passes =
          is_modelled ? 4 : round_up<std::int64_t>(std::llround(std::min(sample_seconds / pass + 1, most_passes)), 2);
    if (pass > 5 * sample_seconds && !is_modelled) return;       // one pass is long enough to be the sample
    if (executor.model().graphs) run(executor, depth * passes);  // captures them
    seconds = run(executor, depth * passes);
  });
  return seconds;
}

std::uint64_t Rehearsal::digest(const Choice& choice) {
  std::uint64_t sum = 0;
  with_executor(choice, [&](Executor& executor) {
    scene_->filled = false;
    run(executor, steps_.checked);
    for (const auto& field : scene_->step.fields) {
      for (const Box<3>& box : checked_boxes(field->grid->domain())) sum += digest_of(*field, box);
    }
  });
  return sum;
}

}  // namespace yoke::detail
