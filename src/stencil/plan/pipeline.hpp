#pragma once

// A group of a step's nodes that share one pass over memory, unrolled into a data-flow graph. As in SSA form, every
// write makes a new version of a field, so an update in place and a `next` are the same thing, and a swap only renames.

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "stencil/plan/step_graph.hpp"

namespace yoke::detail {

/// Consecutive stages, points and swaps on one grid, done `depth` times over.
struct Group {
  int grid = 0;
  std::vector<Node> nodes;
  int depth = 1;
  bool counts_steps = true;     ///< false in an inner loop, whose turns share a StepNumber
  Index<3> period{};            ///< 0 on an axis along which no field is periodic
  std::array<bool, 3> wraps{};  ///< whether the kernel wraps a periodic axis itself, without a halo
  bool starts_even = false;     ///< whether every period is even, and so is the first index of every part's rows

  friend bool operator==(const Group&, const Group&) = default;
};

/// A box of offsets from a cell. An empty one holds none.
using Spread = Box<3>;
inline constexpr Spread no_spread{};
inline constexpr Spread same_cell{{0, 0, 0}, {1, 1, 1}};

/// The smallest box that contains both.
Box<3> hull(const Box<3>& a, const Box<3>& b);
/// The cells at the spread's offsets from those of the box.
Box<3> spread_over(const Box<3>& box, const Spread& spread);

struct Pipeline {
  /// One state of a field's values. The first versions are the fields at the start of the pass, numbered as the fields
  /// are. They are called origins.
  struct Version {
    int origin = 0;   ///< the first version that it descends from
    int writer = -1;  ///< the op that makes it; -1 for an origin
  };

  /// One operand of an op that is a field.
  struct Access {
    int position = 0;
    Role role = Role::centre;
    int field = 0;
    int version = 0;  ///< that it reads, or replaces
    int result = -1;  ///< the version that it makes, if any
  };

  /// One turn of a stage, or of points.
  struct Op {
    int node = 0;  ///< among the group's
    int turn = 0;
    int stage = -1;
    int points = -1;
    std::vector<Access> accesses;
  };

  std::vector<Version> versions;
  std::vector<Op> ops;
  std::map<int, int> results;  ///< the last version of each origin that is written
};

Pipeline unroll(const StepGraph& graph, const Group& group, int turns);

/// The field that holds the buffer of `field` after the swaps of `turns` turns.
int holder_after(const Group& group, int field, int turns);

/// Whether a stage covers at least half of its grid. Kernels are then optimised for the cells inside its box.
bool is_widespread(const StepGraph& graph, const StageNode& stage);

/// For each op and version, the offsets around a tile's own cells that the tile must also compute or load.
struct Rims {
  std::vector<Spread> ops;
  std::vector<Spread> versions;
};

/// The offsets at which an op reads a field, with those that the field's sides redirect it to.
using SpreadOf = std::function<Spread(const Pipeline::Op&, const Pipeline::Access&)>;
Spread declared_spread(const StepGraph& graph, const Pipeline::Op& op, const Pipeline::Access& access);

Rims rims_of(const StepGraph& graph, const Pipeline& pipeline, const SpreadOf& spread_of);
/// The rims that follow from the stages' declared shapes.
Rims rims_of(const StepGraph& graph, const Pipeline& pipeline);

/// The shifts that give those periodic images of `box` which overlap `cells`.
std::vector<Index<3>> images_meeting(const Box<3>& box, const Box<3>& cells, const Index<3>& period);
/// Extends the box over its periodic images, on each periodic axis that it spans from end to end.
Box<3> joined_with_images(Box<3> box, const Index<3>& period);

struct PlacedPoint {
  Index<3> cell;
  int number;  ///< among the node's
};

/// The points and their periodic images that lie in `cells`, in the order of memory and then of their numbers.
std::vector<PlacedPoint> points_in(const PointsNode& points, const Box<3>& cells, const Index<3>& period);
/// The points, sorted as by `points_in`, that lie within the range of `cells` on the streamed axis.
std::span<const PlacedPoint> in_slices(std::span<const PlacedPoint> points, const Box<3>& cells, int axis);

}  // namespace yoke::detail
