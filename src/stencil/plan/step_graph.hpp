#pragma once

// A step as plain data: what reads and writes what, and where. It names no device, memory or kernel, and does not
// depend on the split. Its parts refer to each other by number.

#include <array>
#include <string>
#include <variant>
#include <vector>

#include <yoke/io/element_type.hpp>
#include <yoke/plan/domain.hpp>
#include <yoke/stencil/boundary.hpp>
#include <yoke/stencil/detail/kernels.hpp>

#include "stencil/plan/scalar_code.hpp"

namespace yoke::detail {

/// What lies beyond the ends of each of a field's three axes.
using Sides = std::array<AnyEnds, 3>;

/// How far a shape reaches on each axis, either way.
Index<3> widths_of(const Shape& shape);

/// A grid's cells and faces, which share one layout in memory.
struct GridNode {
  Domain domain;
  Index<3> extra{};   ///< 1 on the axes along which some field of the step has one more face than cells
  Index<3> halved{};  ///< 1 on the axes along which it was coarsened

  friend bool operator==(const GridNode&, const GridNode&) = default;
};

struct FieldNode {
  std::string name;
  ElementType type;
  int grid = 0;
  Index<3> extra{};
  Domain domain;  ///< its own size, and each axis periodic or bounded as its sides say
  Sides sides;
  ElementType number{};  ///< the type of a cell's numbers, if it is a number or an array of them

  /// Whether a rule fills the cells beyond one end of the axis, or both.
  [[nodiscard]] bool has_rule(int axis) const;
  [[nodiscard]] bool has_any_rule() const { return has_rule(0) || has_rule(1) || has_rule(2); }
  friend bool operator==(const FieldNode&, const FieldNode&) = default;
};

struct StageNode {
  std::string functor;  ///< its type's name
  int grid = 0;
  Box<3> box;
  Operands operands;
  /// For each operand: its field, its reduction, or the register that a scalar is read from; else -1.
  std::vector<int> arguments;
  ScalarCode code;  ///< fills those registers
  bool narrow_squares = false;

  [[nodiscard]] Wiring wiring() const;
  /// The arguments of the operands whose roles pass the test, in order.
  [[nodiscard]] std::vector<int> arguments_where(bool (*has_role)(Role)) const;
  [[nodiscard]] std::vector<int> written() const;
  [[nodiscard]] std::vector<int> fed() const;
  friend bool operator==(const StageNode&, const StageNode&) = default;
};

struct PointsNode {
  int field = 0;
  std::vector<Index<3>> cells;
  bool injects = false;

  friend bool operator==(const PointsNode&, const PointsNode&) = default;
};

struct GatherNode {
  std::string name;
  int read = 0;
  int written = -1;
  int scalar = -1;  ///< its register

  friend bool operator==(const GatherNode&, const GatherNode&) = default;
};

struct ReductionNode {
  int result = 0;  ///< its register
  ReduceOp op = ReduceOp::sum;
  bool exact = false;
  bool integer = false;

  friend bool operator==(const ReductionNode&, const ReductionNode&) = default;
};

namespace node {

struct Stage {
  int stage;
  friend bool operator==(const Stage&, const Stage&) = default;
};
struct Points {
  int points;
  friend bool operator==(const Points&, const Points&) = default;
};
struct Gather {
  int gather;
  friend bool operator==(const Gather&, const Gather&) = default;
};
struct Swap {
  int first;
  int second;
  friend bool operator==(const Swap&, const Swap&) = default;
};
struct Assign {
  ScalarCode code;
  friend bool operator==(const Assign&, const Assign&) = default;
};
struct Loop {
  int sequence;
  friend bool operator==(const Loop&, const Loop&) = default;
};

}  // namespace node

using Node = std::variant<node::Stage, node::Points, node::Gather, node::Swap, node::Assign, node::Loop>;

/// The step's own actions, or the body of an inner loop. One execution of a sequence is called a turn.
struct Sequence {
  std::vector<Node> nodes;
  std::int64_t count = 1;  ///< the number of turns; with a test, the maximum
  ScalarCode test;

  friend bool operator==(const Sequence&, const Sequence&) = default;
};

struct StepGraph {
  std::vector<GridNode> grids;
  std::vector<FieldNode> fields;  ///< in order of first use
  std::vector<ReductionNode> reductions;
  std::vector<StageNode> stages;
  std::vector<PointsNode> points;
  std::vector<GatherNode> gathers;
  std::vector<Sequence> sequences;  ///< the step's own comes first

  [[nodiscard]] int dimensions() const { return grids.front().domain.dimensions; }
  /// The nodes of a sequence, with the body of each inner loop inserted once after its Loop node.
  [[nodiscard]] std::vector<Node> flattened(int sequence) const;
  /// The fields whose cells a node changes. A swap changes none.
  [[nodiscard]] std::vector<int> written_by(const Node& node) const;
  /// The fields that these stages, points and swaps use, in order of first use.
  [[nodiscard]] std::vector<int> fields_of(const std::vector<Node>& nodes) const;
  /// A sequence's stage if it has nothing else and writes only through `next`; else -1.
  [[nodiscard]] int only_stage(int sequence) const;
  [[nodiscard]] bool wants_exact_sums() const;

  friend bool operator==(const StepGraph&, const StepGraph&) = default;
};

/// Lets `std::visit` take a lambda for each alternative.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace yoke::detail
