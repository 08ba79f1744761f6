#pragma once

#include <string>

#include "solve/iteration.hpp"

namespace yoke::detail::solve {

/// Makes the error message of a failed solve. It copies what it needs, so a Step can keep it.
class FailureText {
 public:
  FailureText(const System& system, const Iteration& iteration, const Goal& goal, std::string u, std::string f);

  /// Empty if the solve has converged and the user has not changed k or the mask since the set-up.
  std::string operator()(const ScalarReader& value_of) const;

 private:
  [[nodiscard]] std::string shortfall(const ScalarReader& value_of) const;

  std::optional<RegionMeans> floating_;
  std::vector<FieldRead> reads_;
  std::int64_t cells_;
  int dimensions_;
  Scalar iterations_;
  Iteration::Verdict verdict_;
  Goal goal_;
  std::string u_;
  std::string f_;
};

}  // namespace yoke::detail::solve
