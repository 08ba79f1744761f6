#pragma once

#include <map>

#include "stencil/tuning/choice.hpp"

namespace yoke::detail {

std::string_view transport_of(const Choice& choice);

/// Runs a step's stages on scratch fields of the same size, so that nothing of the user's is touched: no field, no
/// reduction and no callback. It takes two copies of each field that a stage replaces, and one of the others.
class Rehearsal {
 public:
  struct Steps {
    std::int64_t first;    ///< the number of the step that the user's fields are at
    std::int64_t most;     ///< the steps that the user's run has left
    std::int64_t checked;  ///< the steps to run before taking a digest
  };

  /// Takes no memory yet.
  Rehearsal(const BoundStep& step, const StepOptions& options, Steps steps)
      : step_(step), options_(options), steps_(steps) {}

  // Both are collective.
  double seconds_per_step(const Choice& choice);
  std::uint64_t digest(const Choice& choice);

 private:
  /// The scratch fields under one decomposition and transport, and the choices that are ready to run on them.
  struct Scene {
    std::string name;
    BoundStep step;
    std::map<std::string, std::unique_ptr<Executor>> executors;
    bool filled = false;
  };

  void with_executor(const Choice& choice, const std::function<void(Executor&)>& body);
  [[nodiscard]] const DeviceInfo& device() const { return step_.streams().front().device().info(); }
  void fill();
  double run(Executor& executor, std::int64_t steps);
  [[nodiscard]] double timed_run(Executor& executor, std::int64_t steps) const;

  const BoundStep& step_;
  const StepOptions& options_;
  Steps steps_;
  std::optional<Scene> scene_;
  int deepest_ = 0;                             ///< the depth that the scene was laid out for
  std::map<std::string, std::int64_t> passes_;  ///< the number of passes in a timing sample, by choice
};

}  // namespace yoke::detail
