#pragma once

// Stages whose functors a front end writes at run time, as the Python package does. The front end gives one function
// over a row for the CPU, and the functor's text for a GPU. Tiles, sums and fusing are as for any other stage.

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <yoke/stencil/detail/kernels.hpp>

namespace yoke::detail {

/// One call of a row function. All members are eight bytes wide, so generated code can take it as an array of words.
struct Row {
  struct Operand {
    /// A field's first cell of the row; a profile's index 0; a parameter; a scalar's double; or for a reduction, where
    /// each cell's one term goes, as a double.
    void* data;
    std::int64_t stride_y;
    std::int64_t stride_z;
  };

  std::int64_t width;
  Index<3> first;
  std::int64_t step;
  Operand operands[max_operands];
};

/// It assigns every cell of each field that it writes.
using RowFunction = void (*)(const Row* row);

struct GeneratedFunctor {
  std::string name;  ///< for people; it is no part of any code
  int dimensions = 0;
  Operands operands;
  RowFunction row = nullptr;
  /// Defines `P`, a Program in namespace `yoke::detail`. Its functor has no members, and no loop whose length depends
  /// on the data.
  std::string source;
  bool squares_floats = false;  ///< whether the functor calls `add_square` on a float
  /// Whether it may be a step's or a loop's only stage. Only then is it worth compiling its own fused kernels.
  bool may_run_alone = false;
  Wiring wiring{};  ///< the wiring that those kernels are compiled for
};

/// What StageKernels::functor points to in such a stage.
struct GeneratedStage : GeneratedFunctor {
  explicit GeneratedStage(GeneratedFunctor functor) : GeneratedFunctor(std::move(functor)) {}

  mutable std::mutex mutex;
  mutable std::vector<std::pair<Device, std::unique_ptr<const GpuKernels>>> loaded;
};

/// A parameter operand may be bound to a profile. The functor then gets the address of that device's copy.
std::shared_ptr<StageKernels> make_generated_kernels(GeneratedFunctor functor);

/// Null for a stage that was compiled with the program.
const GeneratedStage* generated_functor(const StageKernels& kernels);

/// The name of any stage's functor, generated or not.
std::string functor_name(const StageKernels& kernels);

/// The HostFunction of every generated stage.
void sweep_generated_rows(const void* functor, const HostBlock& block);

}  // namespace yoke::detail
