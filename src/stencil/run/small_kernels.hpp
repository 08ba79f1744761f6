#pragma once

// The kernels of a step that do not depend on a user's functor. They are compiled once, for every kind of device.

#include <span>
#include <vector>

#include <yoke/runtime/detail/launch.hpp>
#include <yoke/stencil/boundary.hpp>
#include <yoke/stencil/detail/device/exact_sum.hpp>

#include "stencil/plan/scalar_code.hpp"

namespace yoke::detail {

/// Fills cells beyond a field's sides from its rules. At a corner the rule of the fastest axis is applied last.
struct SideFill {
  static constexpr int most_boxes = 6;

  struct Axis {
    SideRule::Kind low = SideRule::Kind::none;
    SideRule::Kind high = SideRule::Kind::none;
    std::int64_t size = 1;
    int on_faces = 0;  ///< 1 if the outermost cells lie on the sides themselves
  };

  std::byte* origin = nullptr;  ///< where index 0 is, or would be
  std::ptrdiff_t stride_y = 0;
  std::ptrdiff_t stride_z = 0;
  ElementType number{};  ///< a cell is `numbers` of these. Unless a mirror is odd, any type of a fitting size will do.
  int numbers = 1;
  const std::byte* values = nullptr;  ///< [axis][low or high]: the rule's constant, as from `side_constant`.
  Axis axes[3];
  Box<3> boxes[most_boxes]{};
};

void fill_sides(const Stream& stream, const SideFill& fill, std::vector<MemoryAccess> accesses);
/// In the calling thread, on the host's memory.
void fill_sides_here(const SideFill& fill);

/// As `copy_by_kernel`, but does nothing if the word at `skip` is not 0.
void copy_unless(const Stream& stream, const BoxCopy& box, const int* skip);

/// A device's state of a loop that is issued in batches. It is all zeros at the start of a batch.
struct LoopFlags {
  enum Outcome : int { running, passed, undecided };

  int outcome;
  int earlier_outcome;  ///< before the latest test, for the passes that follow it in the same turn
  int turns;            ///< that really ran
  int unused;
};

struct ScalarPassArgs {
  std::span<std::byte> state;  ///< all that the pointers below point to, except the accumulators and the log
  double* registers;
  int register_count;
  const ScalarOp* code;
  int code_size;
  /// [device][reduction]. This device's stages add to its own row, and taking a total clears that entry.
  LongAccumulator* accumulators;
  int devices;
  int device;
  int reductions;
  int* integer_error;  ///< the run's first IntegerError
  const int* skip;

  /// The flags of the loop whose turn this pass closes, or null. The members below are only for such a pass.
  LoopFlags* closed;
  const ScalarOp* test;
  int test_size;
  double* log;  ///< [turn][register]
};

void run_scalars(const Stream& stream, const ScalarPassArgs& args, std::vector<MemoryAccess> accesses);

}  // namespace yoke::detail
