#pragma once

// The ways in which one step can run.

#include <optional>

#include <yoke/tune/tuner.hpp>

#include "stencil/run/prepare.hpp"

namespace yoke::detail {

/// One candidate for the tuner. A model of "auto", or a depth or tile of 0, means the default.
struct Choice {
  std::string model = "auto";
  int depth = 0;
  int tile = 0;
  Split split = Split::automatic;
  bool listed_order = false;  ///< the parts go to the devices in order, and not by the links between them

  /// Such as "model=nccl depth=12 tile=200 split=slabs order=wired".
  [[nodiscard]] std::string name() const;
  /// Parses the format of `name()`. Settings that are left out come from `base`. Returns nothing if the text is
  /// malformed.
  static std::optional<Choice> parse(const std::string& name, Choice base);

  [[nodiscard]] StepOptions applied_to(StepOptions options) const;
  /// One for each of the step's grids.
  [[nodiscard]] std::vector<Decomposition> splits(const BoundStep& step) const;
};

/// The choices that a step's options leave open. The constructor and the rounds are collective.
class ChoiceSpace {
 public:
  using Vary = std::function<std::vector<Choice>(const Choice& leader)>;

  ChoiceSpace(const BoundStep& step, const StepOptions& options);

  /// The untuned choice.
  [[nodiscard]] const Choice& first() const { return first_; }
  [[nodiscard]] bool offers(const Choice& choice) const;
  [[nodiscard]] std::vector<KeyPart> problem() const;
  [[nodiscard]] std::vector<Vary> rounds() const;
  /// The modelled time of one step. It is rough, and serves only to order candidates and to rule out hopeless ones.
  [[nodiscard]] double modelled_seconds(const Choice& choice) const;
  [[nodiscard]] PassPlan plan(const Choice& choice) const;

 private:
  [[nodiscard]] bool split_is_open() const;
  [[nodiscard]] std::vector<Choice> vary_model(Choice choice) const;
  [[nodiscard]] std::vector<Choice> vary_split(Choice choice) const;
  [[nodiscard]] std::vector<Choice> vary_depth(Choice choice) const;
  [[nodiscard]] std::vector<Choice> vary_tile(Choice choice) const;

  const BoundStep& step_;
  const GridState& grid_;
  const StepOptions& options_;
  PlanOptions limits_;
  bool on_gpus_;
  Choice first_;
  int usual_depth_ = 1;
  bool fuses_groups_ = false;  ///< whether the untuned plan has a pass::Fused
};

}  // namespace yoke::detail
