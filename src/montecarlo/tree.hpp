#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <yoke/montecarlo/detail/launch.hpp>

namespace yoke::detail {

/// The top of the binary tree over chunks, for every problem. The tree's shape depends only on the number of paths, and
/// a merge gives the same bits wherever it runs. The result is therefore the same whichever nodes the devices merged
/// and whichever the host did.
class MomentsTree {
 public:
  MomentsTree(int problems, int values) : problems_(problems), values_(values) {}

  [[nodiscard]] std::int64_t paths() const;
  void clear() { roots_.clear(); }
  /// Adds a range, whose items have the given `moments`. It starts after the last full chunk, and so replaces a partial
  /// one.
  void append(const NodeRange& range, std::span<const double> moments);
  /// Writes the moments of all of a problem's paths, of which there must be some.
  void total(int problem, double* moments) const;

 private:
  struct Root {
    std::int64_t paths = 0;
    std::vector<double> moments;  ///< of each problem
  };

  int problems_;
  int values_;
  std::vector<Root> roots_;  ///< of the complete subtrees, each smaller than the one before
};

}  // namespace yoke::detail
