#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "stencil/tuning/rehearsal.hpp"
#include "stencil/tuning/step_tuner.hpp"

namespace yoke::detail {
namespace {

bool holds_only_floats(const FieldState& field) { return field.in_files.element.kind == ElementType::Kind::floating; }

/// A functor may divide by an integer or index with one, and on the host an unexpected value would crash the process.
/// So a rehearsal there starts from the fields' real values, and computes only what the real run will. That is
/// impossible for a step with sources, which a rehearsal leaves out, so such a step is rehearsed only if all its fields
/// are floats.
bool is_unsafe_to_rehearse(const BoundStep& step) {
  return step.team().local_devices().front().info().runs_host_code &&
         std::ranges::any_of(step.graph.points, &PointsNode::injects) &&
         !std::ranges::all_of(step.fields, [](const auto& field) { return holds_only_floats(*field); });
}

bool lacks_values(const BoundStep& step) {
  return step.team().local_devices().front().info().runs_host_code &&
         std::ranges::any_of(step.fields,
                             [](const auto& field) { return !field->is_written && !holds_only_floats(*field); });
}

}  // namespace

StepTuner::StepTuner(const BoundStep& step, const StepOptions& options, const Experiment& experiment,
                     const std::int64_t& steps_done)
    : step_(step), options_(options), experiment_(experiment), steps_done_(steps_done) {
  // The number of turns of a loop with a test depends on the data, so no two rehearsals of it could be compared.
  const bool tests = std::ranges::any_of(step.graph.sequences, [](const Sequence& loop) { return !loop.test.empty(); });
  if (options.checked || experiment.loopback || experiment.no_exchange || experiment.kernel_maker != nullptr ||
      step.stages.empty() || tests || !step.gathers.empty() || is_unsafe_to_rehearse(step))
    return;
  consult(0, INT64_MAX);
}

void StepTuner::search(std::int64_t steps_left) {
  is_overdue_ = false;
  consult(std::numeric_limits<double>::infinity(), steps_left);
}

void StepTuner::consult(double expected_seconds, std::int64_t steps_left) {
  const Team& team = step_.team();
  const ChoiceSpace space(step_, options_);
  usual_ = plan_passes(step_.graph, step_.splits(), plan_options(step_, options_)).sequences.front();
  Rehearsal rehearsal(step_, options_, {steps_done_, std::max<std::int64_t>(steps_left, 1), usual_.depth + 1});
  const auto make_room = [&] {  // the scratch fields take the place of the spares, so the peak stays at three copies
    is_overdue_ = expected_seconds == 0 && lacks_values(step_);
    if (is_overdue_) throw Unavailable("the search waits for the first run, when the fields have their values");
    for (const auto& field : step_.fields) field->spares.clear();
  };
  std::set<std::string_view> started;
  const auto candidate = [&](const Choice& choice) {
    const auto digest = [&, choice] {
      make_room();
      return rehearsal.digest(choice);
    };
    // Between ranks, a transport takes seconds to start and to connect, which it does on its first use.
    const auto start = [&, choice, digest] {
      if (team.processes().size() > 1 && started.insert(transport_of(choice)).second) digest();
    };
    return Candidate{.name = choice.name(),
                     .time = [&, choice] { return rehearsal.seconds_per_step(choice); },
                     .digest = digest,
                     .start = start};
  };
  const auto parse = [&](const std::string& name) { return Choice::parse(name, space.first()); };
  Search search{.problem = space.problem(),
                .first = candidate(space.first()),
                .offers = [&](const std::string& name) { return parse(name) && space.offers(*parse(name)); },
                .expected_seconds = expected_seconds};
  for (const ChoiceSpace::Vary& vary : space.rounds()) {
    search.rounds.emplace_back([&, vary](const std::string& leader) {
      std::vector<Candidate> candidates;
      for (const Choice& choice : vary(*parse(leader))) {
        candidates.push_back(candidate(choice));
        candidates.back().modelled_cost = space.modelled_seconds(choice);
      }
      return candidates;
    });
  }

  try {
    tuning_ = tune(team, search, options_.tune);
    waits_ = tuning_.source == Tuning::Source::untuned && !search.rounds.empty();
  } catch (const Unavailable& error) {
    // For example, there was too little memory. If that affects the real run too, preparing the step reports it.
    tuning_ = {Tuning::Source::untuned, search.first.name, error.what()};
    waits_ = is_overdue_;
    if (team.processes().rank() == 0 && !is_overdue_) notice(fmt::format("not tuned: {}", error.what()));
  }
  if (tuning_.source == Tuning::Source::off || tuning_.source == Tuning::Source::untuned) return;
  choice_ = parse(tuning_.choice);
  adopt_split();
}

void StepTuner::adopt_split() {
  GridState& grid = *step_.grids.front();
  if (choice_->split == grid.split.split && !choice_->listed_order) return;
  Decomposition chosen = choice_->splits(step_).front();
  if (chosen.parts == grid.decomposition.parts) return;
  // One rank alone may have looked at the decomposition.
  const char mine = grid.split_is_settled ? 1 : 0;
  if (std::ranges::max(grid.team.processes().all_gather_values<char>({&mine, 1})) != 0) {
    if (tuning_.source == Tuning::Source::pinned)
      throw InputError(fmt::format("cannot pin \"{}\": the grid is already in use with another split", tuning_.choice));
    tuning_.reason = "except for the split, because the grid was already in use";
    choice_->split = grid.split.split;
    choice_->listed_order = false;
    return;
  }
  grid.decomposition = std::move(chosen);
  grid.layout = std::make_shared<Layout>(grid.decomposition, Margins{}, nullptr);
  grid.split_is_settled = true;
}

/// A link may turn out to be unusable only now. The team remembers that, so the second attempt chooses another model,
/// unless the user fixed it.
std::unique_ptr<Executor> StepTuner::make_executor(RunNeeds needs, Patience patience) {
  const auto attempt = [&] {
    return detail::make_executor(step_, choice_ ? choice_->applied_to(options_) : options_, experiment_, needs,
                                 patience);
  };
  try {
    return attempt();
  } catch (const Unavailable& error) {
    const bool names_model = choice_ && choice_->model != "auto";
    if (options_.model != "auto" || (names_model && tuning_.source == Tuning::Source::pinned)) throw;
    if (names_model) give_up_choice(error.what());
  }
  return attempt();
}

void StepTuner::give_up_choice(std::string_view why) {
  tuning_ = {Tuning::Source::untuned, "", fmt::format("the {} choice cannot run: {}", to_string(tuning_.source), why)};
  if (step_.team().processes().rank() == 0) notice(tuning_.reason);
  choice_.reset();
  waits_ = true;
}

void StepTuner::annotate(Explanation& explanation) const {
  explanation.tuning = tuning_;
  if (!choice_) return;
  const std::string reason(to_string(tuning_.source));
  if (choice_->model != options_.model) explanation.model_reason = reason;
  if (options_.depth == 0 && choice_->depth == explanation.depth && explanation.depth_reason == "asked for") {
    explanation.depth_reason = usual_.depth == explanation.depth ? usual_.depth_reason : reason;
  }
  if (choice_->split != step_.grids.front()->split.split || choice_->listed_order) explanation.split_reason = reason;
}

void StepTuner::watch(Run& run) {
  if (!waits_) return;
  user_cancelled_ = false;
  // For a run of known length, a short look at its pace predicts the time left. For one that may stop at any step, the
  // best guess is that it will run for as long again.
  const double patience = run.test.empty() ? options_.tune.budget_seconds / 4 : repaying_seconds() - spent_seconds_;
  run.options.cancel = [this, &run, cancel = run.options.cancel, patience] {
    user_cancelled_ = user_cancelled_ || (cancel && cancel());
    const double elapsed = run.watch.elapsed().count();
    const auto done = static_cast<double>(run.result.steps);
    const double left = done > 0 ? elapsed * static_cast<double>(run.end - run.steps_done) / done : 0;
    return user_cancelled_ || (elapsed >= patience && left >= repaying_seconds());
  };
}

bool StepTuner::interrupted(const Run& run) {
  if (!waits_) return false;
  struct Report {
    double seconds;
    bool user_cancelled;
  };
  const Report mine{run.result.seconds, user_cancelled_};
  const std::vector<Report> all = step_.team().processes().all_gather_values<Report>({&mine, 1});
  spent_seconds_ += all.front().seconds;
  return run.result.cancelled && std::ranges::none_of(all, &Report::user_cancelled);
}

}  // namespace yoke::detail
