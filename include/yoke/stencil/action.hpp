#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <yoke/stencil/detail/kernels.hpp>
#include <yoke/stencil/field.hpp>
#include <yoke/stencil/inputs.hpp>
#include <yoke/stencil/reduction.hpp>

namespace yoke {

struct Action;

namespace detail {

/// The argument bound to one of a functor's parameters. At most one pointer is set.
struct Binding {
  std::shared_ptr<FieldState> field;
  std::shared_ptr<const Formula> formula;  ///< a reduction that it feeds, or a formula that it reads
  std::shared_ptr<ProfileState> profile;
  std::shared_ptr<ParameterState> parameter;
  ElementType read_as = element_type_of<double>();  ///< the parameter's type, where it reads a formula
};

/// Makes the formula's sums exact from now on. An action reads them, and its result must not depend on the split.
void mark_fed_back(const Formula& formula);
/// Throws InputError if a stage's parameter of that type cannot hold the number. A floating type may round it.
void check_argument(long double number, ElementType type);

struct StageAction {
  AnyBox box;
  std::shared_ptr<StageKernels> kernels;
  std::vector<Binding> bindings;
};

struct SwapAction {
  std::shared_ptr<FieldState> first;
  std::shared_ptr<FieldState> second;
};

/// One device's share of the points of an action, sorted by cell.
struct PointArgs {
  struct Point {
    std::ptrdiff_t offset;  ///< of its cell in `field`
    std::ptrdiff_t number;  ///< of its entry in `values`
  };

  void* field;
  void* values;
  const Point* points;
  std::ptrdiff_t count;
  const int* skip;  ///< as in SweepArgs
};

struct TracesState {
  std::vector<std::vector<std::byte>> rows;  ///< one for each step, with a cell for each receiver
};

struct PointAction {
  std::shared_ptr<FieldState> field;
  std::vector<AnyBox> cells;
  void (*host)(const PointArgs& args, std::ptrdiff_t point) = nullptr;
  GpuKernel gpu;  ///< `kernel(PointArgs)`, with a thread for each point
  void (*sycl)(const Stream& stream, const PointArgs& args) = nullptr;
  /// One of these is set. `produce` gives one step's amounts, one for each point.
  std::function<void(std::int64_t step, void* amounts)> produce;
  std::shared_ptr<TracesState> traces;
};

struct AssignAction {
  std::shared_ptr<ScalarState> target;
  std::shared_ptr<const Formula> formula;
};

/// Returns the current value of one of a running step's scalars.
using ScalarReader = std::function<double(const Measure& scalar)>;

struct LoopAction {
  std::vector<Action> body;
  std::int64_t count;                   ///< the number of iterations; with a test, the maximum
  std::shared_ptr<const Formula> test;  ///< null for a fixed count
  /// If set, it is called once the test has passed. Unless it returns an empty string, the run fails with that message.
  std::function<std::string(const ScalarReader& value_of)> failure;
};

class Gatherer;

/// Work that needs something from every device, such as a solve on a grid too small to split.
struct GatherAction {
  std::shared_ptr<const Gatherer> gatherer;
  std::shared_ptr<FieldState> read;
  std::shared_ptr<FieldState> written;  ///< may be null
  std::shared_ptr<ScalarState> scalar;  ///< that it reads or sets; may be null
};

}  // namespace detail

/// One part of a Step. `stage`, `swap_fields`, `inject`, `sample`, `assign` and the two `repeat`s make them.
struct [[nodiscard]] Action {
  std::variant<detail::StageAction, detail::SwapAction, detail::PointAction, detail::AssignAction, detail::LoopAction,
               detail::GatherAction>
      what;
};

/// Exchanges the contents of two fields, without copying them.
template <class T>
Action swap_fields(const Field<T>& first, const Field<T>& second) {
  return {detail::SwapAction{first.state(), second.state()}};
}

/// Gives a scalar the value of a formula, converted to its type, without a round trip to the host. An integer scalar
/// drops the fraction, and the run throws Error if the result is out of its range.
template <class T>
Action assign(const DeviceScalar<T>& target, const Measure& formula) {
  detail::mark_fed_back(*formula.state());
  return {detail::AssignAction{target.state()->scalar, formula.state()}};
}

/// Does the actions `count` times within each step.
inline Action repeat(std::int64_t count, std::vector<Action> actions) {
  return {detail::LoopAction{std::move(actions), count}};
}

/// Does the actions, at least once, until the test passes after them. The run throws Error if the test meets NaN or
/// infinity, or has not passed after `most` times.
inline Action repeat_until(const StopTest& test, std::vector<Action> actions, std::int64_t most = 100'000) {
  detail::mark_fed_back(*test.state());
  return {detail::LoopAction{std::move(actions), most, test.state()}};
}

}  // namespace yoke
