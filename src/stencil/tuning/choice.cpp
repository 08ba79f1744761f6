#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include <fmt/core.h>

#include "stencil/tuning/choice.hpp"
#include "stencil/tuning/problem_key.hpp"

namespace yoke::detail {
namespace {

constexpr std::array<std::string_view, 4> split_names{"auto", "slabs", "pencils", "blocks"};

bool read_count(std::string_view text, int& count) {
  if (text == "auto") text = "0";
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() && count >= 0 && count <= 10000;
}

std::string count_text(int count) { return count == 0 ? "auto" : std::to_string(count); }

/// Whether the tuner may change the split. A derived grid takes its split from its parent, which fixes both.
bool may_split_anew(const BoundStep& step) {
  const GridState& grid = *step.grids.front();
  return step.grids.size() == 1 && !grid.finer && step.graph.grids.front().extra == Index<3>{};
}

/// The greatest depth among the plan's sequences.
int depth_of(const PassPlan& plan) { return std::ranges::max(plan.sequences, {}, &SequencePlan::depth).depth; }

}  // namespace

std::string Choice::name() const {
  return fmt::format("model={} depth={} tile={} split={} order={}", model, count_text(depth), count_text(tile),
                     split_names.at(static_cast<std::size_t>(split)), listed_order ? "listed" : "wired");
}

std::optional<Choice> Choice::parse(const std::string& name, Choice base) {
  std::istringstream words(name);
  for (std::string word; words >> word;) {
    const std::string part = word.substr(0, word.find('='));
    const std::string value = word.substr(word.find('=') + 1);
    const auto* split = std::ranges::find(split_names, value);
    if (part == "model") {
      base.model = value;
    } else if (part == "split" && split != split_names.end()) {
      base.split = static_cast<Split>(split - split_names.begin());
    } else if (part == "order" && (value == "listed" || value == "wired")) {
      base.listed_order = value == "listed";
    } else if ((part != "depth" && part != "tile") || !read_count(value, part == "depth" ? base.depth : base.tile)) {
      return std::nullopt;
    }
  }
  return base;
}

StepOptions Choice::applied_to(StepOptions options) const {
  options.model = model;
  options.depth = depth;
  options.tile = tile;
  return options;
}

std::vector<Decomposition> Choice::splits(const BoundStep& step) const {
  if (!may_split_anew(step)) return step.splits();
  const GridState& grid = *step.grids.front();
  const auto devices = static_cast<std::size_t>(grid.team.size());
  return {decompose(grid.domain(),
                    listed_order ? Bandwidths(devices, std::vector(devices, 1.0)) : grid.team.link_bandwidths(),
                    {split, grid.split.weights})};
}

ChoiceSpace::ChoiceSpace(const BoundStep& step, const StepOptions& options)
    : step_(step),
      grid_(*step.grids.front()),
      options_(options),
      limits_(plan_options(step, options)),
      on_gpus_(!grid_.team.local_devices().front().info().runs_host_code),
      first_{options.model, options.depth, options.tile, grid_.split.split} {
  if (options.depth > 0) return;
  const PassPlan usual = plan_passes(step.graph, step.splits(), limits_);
  usual_depth_ = depth_of(usual);
  fuses_groups_ = !usual.fused_passes().empty();
  // Name the default depth where a number can express it. Only 0 can mean that stages share a pass of one turn, or that
  // a short run need not wait for the compiler.
  if (!fuses_groups_ || (!on_gpus_ && usual_depth_ > 1)) first_.depth = usual_depth_;
}

PassPlan ChoiceSpace::plan(const Choice& choice) const {
  PlanOptions options = limits_;
  options.depth = choice.depth;
  return plan_passes(step_.graph, choice.splits(step_), options);
}

bool ChoiceSpace::split_is_open() const {
  return grid_.team.size() > 1 && grid_.split.split == Split::automatic && grid_.split.weights.empty() &&
         may_split_anew(step_);
}

bool ChoiceSpace::offers(const Choice& choice) const {
  if (options_.depth > 0 && choice.depth != options_.depth) return false;
  if (options_.tile > 0 && choice.tile != options_.tile) return false;
  if (!split_is_open() && (choice.split != first_.split || choice.listed_order)) return false;
  if (choice.model == options_.model) return true;
  const auto model = std::ranges::find(models(), choice.model, &Model::name);
  return options_.model == "auto" && model != models().end() && grid_.team.obstacle(*model, options_.flags).empty();
}

std::vector<KeyPart> ChoiceSpace::problem() const {
  std::vector<KeyPart> key = problem_key(step_.graph);
  std::string given = Choice{options_.model, options_.depth, options_.tile, first_.split}.name();
  for (const ModelFlag& flag : model_flags()) {
    if (options_.flags.*flag.member) given += fmt::format(" -{}", flag.name);
  }
  for (const double weight : grid_.split.weights) given += fmt::format(" weight={}", weight);
  key.push_back({"given", given});
  if (fuses_groups_ && step_.graph.only_stage(0) < 0) key.push_back({"fused", "several actions"});
  return key;
}

std::vector<ChoiceSpace::Vary> ChoiceSpace::rounds() const {
  std::vector<Vary> rounds;
  if (options_.model == "auto" && (on_gpus_ || grid_.team.size() > 1))
    rounds.emplace_back([this](const Choice& leader) { return vary_model(leader); });
  if (split_is_open()) rounds.emplace_back([this](const Choice& leader) { return vary_split(leader); });
  // On a GPU the best tile depends on the depth, and samples are quick, so the two vary together.
  if (options_.depth == 0) {
    rounds.emplace_back([this](const Choice& leader) {
      std::vector<Choice> choices = vary_depth(leader);
      for (const Choice& deep : on_gpus_ ? choices : std::vector<Choice>{})
        std::ranges::move(vary_tile(deep), std::back_inserter(choices));
      return choices;
    });
  }
  if (options_.tile == 0 && (!on_gpus_ || options_.depth > 0))
    rounds.emplace_back([this](const Choice& leader) { return vary_tile(leader); });
  return rounds;
}

std::vector<Choice> ChoiceSpace::vary_model(Choice choice) const {
  std::vector<Choice> choices;
  for (const Model* model : tunable_models(grid_.team, options_.flags)) {
    choice.model = model->name;
    choices.push_back(choice);
  }
  return choices;
}

std::vector<Choice> ChoiceSpace::vary_split(Choice choice) const {
  std::vector<Choice> choices;
  std::vector<std::vector<Box<3>>> seen{choice.splits(step_).front().parts};
  for (const bool listed : {false, true}) {
    for (const Split split : {Split::slabs, Split::pencils, Split::blocks}) {
      choice.split = split;
      choice.listed_order = listed;
      std::vector<Box<3>> parts = choice.splits(step_).front().parts;
      if (std::ranges::count(seen, parts) > 0) continue;
      seen.push_back(std::move(parts));
      choices.push_back(choice);
    }
  }
  return choices;
}

std::vector<Choice> ChoiceSpace::vary_depth(Choice choice) const {
  std::vector<Choice> choices;
  int previous = 0;
  std::vector<int> depths{1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 28, 32};
  // Each depth needs its own kernel to be compiled, so try only a few.
  if (on_gpus_ && (fuses_groups_ || usual_depth_ == 1))
    depths = {1, std::max(usual_depth_ * 3 / 4, 1), usual_depth_ + 1 + usual_depth_ / 4};
  for (const int most : depths) {
    choice.depth = most;
    choice.depth = depth_of(plan(choice));
    if (choice.depth != std::exchange(previous, choice.depth)) choices.push_back(choice);
  }
  if (first_.depth == 0) choices.emplace_back(choice).depth = 0;
  return choices;
}

std::vector<Choice> ChoiceSpace::vary_tile(Choice choice) const {
  if (options_.tile > 0 || (on_gpus_ && choice.depth == 1)) return {};  // the plain kernel has one tile
  std::vector<Choice> choices;
  const bool planes = grid_.domain().dimensions == 3;
  for (const int tile : !on_gpus_ || fuses_groups_ ? std::vector{0, 50, 200, 400}
                        : planes                   ? std::vector{0, 50, 100, 200, 300, 400, 600, 800, 1200}
                                                   : std::vector{0, 33, 50, 67, 150, 200}) {
    choice.tile = tile;
    choices.push_back(choice);
  }
  return choices;
}

double ChoiceSpace::modelled_seconds(const Choice& choice) const {
  constexpr double pass_latency = 5e-6;
  const double memory_bytes_per_second = on_gpus_ ? 2.5e12 : 2e10;
  const double cached_bytes_per_second = 5 * memory_bytes_per_second;  // the pace of the sweeps within a pass
  const PassPlan planned = plan(choice);

  double seconds = 0;
  for (pass::Sweep sweep : planned.sweeps()) {
    for (const pass::Fused* fused : planned.fused_passes()) {
      if (std::ranges::count(fused->group.nodes, Node{node::Stage{sweep.stage}}) == 0) continue;
      sweep.depth = fused->group.depth;
      sweep.sends = fused->sends;
    }
    const StageNode& stage = step_.graph.stages[sweep.stage];
    double bytes = 0;
    for (const int field : stage.arguments_where([](Role role) { return is_field(role); })) {
      const std::int64_t cells = std::ranges::max(planned.splits[field].parts, {}, &Box<3>::cells).cells();
      bytes += static_cast<double>(cells * step_.graph.fields[field].type.size);
    }
    double slowest_transfer = 0;
    for (const auto& [field, reach] : sweep.sends) {
      for (const Transfer& transfer : plan_halo(planned.splits[field], reach)) {
        const double bandwidth = std::max(grid_.team.link_bandwidths()[transfer.from][transfer.to], 1.0);
        const auto sent = static_cast<double>(transfer.source.cells() * step_.graph.fields[field].type.size);
        slowest_transfer = std::max(slowest_transfer, sent / bandwidth);
      }
    }
    seconds +=
        (pass_latency + std::max(bytes / memory_bytes_per_second, sweep.depth * bytes / cached_bytes_per_second) +
         slowest_transfer) /
        sweep.depth;
  }
  return seconds;
}

}  // namespace yoke::detail
