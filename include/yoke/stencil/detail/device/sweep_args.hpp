#pragma once

// What the library and a stage's kernels agree on: the roles of the functor's parameters, and a launch's arguments.

#include <yoke/core/box.hpp>
#include <yoke/core/rounding.hpp>
#include <yoke/stencil/detail/device/shape.hpp>
#include <yoke/stencil/detail/device/tally.hpp>

namespace yoke::detail {

inline constexpr int max_operands = 32;
inline constexpr int max_reductions = 8;
inline constexpr int max_parameter_bytes = 256;

/// Rows start, and owned cells start within them, at multiples of this many cells.
inline constexpr int row_alignment_cells = 8;

/// The role of one parameter of a functor. The order matters: fields of the stage's own grid come first, and among them
/// those that are only read.
enum class Role {
  neighbours,
  centre,
  update,
  out,
  next,
  finer,
  coarser,
  parameter,
  scalar,
  profile,
  index,
  step,
  reduction
};

YOKE_FUNCTION constexpr bool is_field(Role role) { return role <= Role::next; }
YOKE_FUNCTION constexpr bool is_read_only_field(Role role) { return role <= Role::centre; }
YOKE_FUNCTION constexpr bool is_written(Role role) { return is_field(role) && !is_read_only_field(role); }
YOKE_FUNCTION constexpr bool is_on_other_grid(Role role) { return role == Role::finer || role == Role::coarser; }

struct OperandInfo {
  Role role = Role::centre;
  int bytes = 0;  ///< of one element
  Shape shape;
  int axis = 0;  ///< of a profile
  ReduceOp op = ReduceOp::sum;

  /// How far from its cell the stage reads this field of its own grid.
  [[nodiscard]] YOKE_FUNCTION constexpr int radius() const { return role == Role::neighbours ? shape.radius() : 0; }
  [[nodiscard]] YOKE_FUNCTION constexpr bool is_star() const { return role == Role::neighbours && !shape.corners; }
  [[nodiscard]] YOKE_FUNCTION constexpr bool is_window() const { return role == Role::neighbours && shape.corners; }
  friend constexpr bool operator==(const OperandInfo&, const OperandInfo&) = default;
};

/// A functor's parameters, in order.
struct Operands {
  OperandInfo at[max_operands];
  int size = 0;

  YOKE_FUNCTION constexpr const OperandInfo& operator[](int position) const { return at[position]; }
  [[nodiscard]] YOKE_FUNCTION constexpr const OperandInfo* begin() const { return at; }
  [[nodiscard]] YOKE_FUNCTION constexpr const OperandInfo* end() const { return at + size; }
  friend constexpr bool operator==(const Operands&, const Operands&) = default;

  /// The number of operands with that role, counting only those before `position` if it is given.
  [[nodiscard]] YOKE_FUNCTION constexpr int count(Role role, int position = max_operands) const {
    int found = 0;
    for (int i = 0; i < size && i < position; ++i) found += at[i].role == role ? 1 : 0;
    return found;
  }
  [[nodiscard]] YOKE_FUNCTION constexpr int windows() const {
    int found = 0;
    for (const OperandInfo& operand : *this) found += operand.is_window() ? 1 : 0;
    return found;
  }
  [[nodiscard]] YOKE_FUNCTION constexpr int count(ReduceOp op) const {
    int found = 0;
    for (const OperandInfo& operand : *this) found += operand.role == Role::reduction && operand.op == op;
    return found;
  }
  [[nodiscard]] YOKE_FUNCTION constexpr int sums() const { return count(ReduceOp::sum); }
  [[nodiscard]] YOKE_FUNCTION constexpr int radius() const {
    int largest = 0;
    for (const OperandInfo& operand : *this) largest = std::max(largest, operand.radius());
    return largest;
  }
  [[nodiscard]] YOKE_FUNCTION constexpr bool crosses_grids() const {
    return count(Role::finer) + count(Role::coarser) > 0;
  }
  /// Whether the functor depends on its cell's index. If so, it must not be called on a cell outside its box, even to
  /// discard the result.
  [[nodiscard]] YOKE_FUNCTION constexpr bool sees_index() const {
    return count(Role::index) + count(Role::profile) > 0 || crosses_grids();
  }
  /// Whether the stage leaves its input as it was, so that several sweeps can share a pass.
  [[nodiscard]] YOKE_FUNCTION constexpr bool writes_only_next() const {
    return count(Role::next) > 0 && count(Role::update) + count(Role::out) == 0;
  }
  /// Where an operand lies in ParameterValues; without a position, the size of them all.
  [[nodiscard]] YOKE_FUNCTION constexpr int parameter_offset(int position = max_operands) const {
    int offset = 0;
    for (int i = 0; i < size && i < position; ++i) {
      if (at[i].role == Role::parameter) offset += round_up(at[i].bytes, 8);
      if (is_on_other_grid(at[i].role)) offset += static_cast<int>(sizeof(GridMap));
    }
    return offset;
  }
};

/// The stage's Parameters, and a GridMap for each field of another grid.
struct ParameterValues {
  alignas(16) std::byte bytes[max_parameter_bytes];
};

/// One launch of a kernel. All fields of the stage's grid share one geometry.
struct SweepArgs {
  /// For a field of the stage's grid, the address of the cell at `stored.begin`. For a field of another grid or a
  /// profile, that of index 0. For a scalar, its double. For a reduction in an exact sweep, its LongAccumulator.
  void* operands[max_operands];
  const void* previous[max_operands];  ///< for a `next` operand, the values that it replaces
  std::ptrdiff_t stride_y;
  std::ptrdiff_t stride_z;
  Box<3> stored;    ///< the cells that the device holds
  Box<3> work;      ///< the cells that this launch writes
  Box<3> box;       ///< the stage's box
  Index<3> period;  ///< by which a halo cell's index wraps before it is tested against `box`; 0 for no wrap
  Index<3> first;   ///< the grid's first cell; on a periodic axis, an index that no cell has
  std::int64_t step;
  int sweeps;
  bool exact;         ///< reductions then go to their accumulators, and not to `partials`
  Partial* partials;  ///< [sweep][reduction][item]
  std::ptrdiff_t items;
  const int* skip;  ///< if it points to a word that is not 0, the launch does nothing
  unsigned* stray;  ///< receives a StrayRead
  ParameterValues parameters;

  [[nodiscard]] YOKE_FUNCTION bool is_skipped() const { return skip != nullptr && *skip != 0; }
};

/// The operations of a stage's reductions, in order.
struct ReduceOps {
  ReduceOp at[max_reductions];
  int count;
};

}  // namespace yoke::detail
