#pragma once

// Actions on the mean of a field in each floating region.
//
// The means have the same bits on any split. A first gather finds each region's greatest magnitude, which fixes a
// scale. A second converts each cell to integers in that scale and adds them. Neither a maximum nor an integer sum
// depends on the order of its terms.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <yoke/stencil/action.hpp>

#include "solve/plan/regions.hpp"

namespace yoke::detail::solve {

class RegionMeans {
 public:
  struct State;

  /// Collective. There is at least one region.
  RegionMeans(const AnyGrid& grid, const Regions& regions);

  /// Sets each region's target to the field's mean in that region, divided by `divisor`.
  [[nodiscard]] std::vector<Action> aim(const Field<double>& field, double divisor) const;
  /// Adds a constant in each region, so that the field's mean is the target. It does nothing while `enabled` is 0.
  [[nodiscard]] std::vector<Action> shift(const Field<double>& field,
                                          const std::optional<DeviceScalar<double>>& enabled = {}) const;
  /// Subtracts each region's mean. Sets `unbalanced` to the number, counting from 1, of the first region whose sum
  /// exceeds `tolerance` times the sum of its magnitudes, or to 0 if there is none.
  [[nodiscard]] std::vector<Action> balance(const Field<double>& field, double tolerance,
                                            const DeviceScalar<double>& unbalanced) const;

  /// A hash of the regions' targets, which is the same on any split. Call it only between runs.
  [[nodiscard]] std::string hash_of_targets() const;
  [[nodiscard]] const std::vector<Regions::Region>& regions() const;

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace yoke::detail::solve
