#pragma once

// Sparse sources and receivers.

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include <yoke/core/error.hpp>
#include <yoke/stencil/action.hpp>
#ifdef SYCL_LANGUAGE_VERSION
#include <yoke/runtime/detail/sycl_loops.hpp>
#endif

namespace yoke {

/// What receivers have recorded: one value per receiver and step. Every rank holds all of them. Copies refer to the
/// same traces.
template <class T>
class Traces {
 public:
  [[nodiscard]] std::size_t steps() const { return state()->rows.size(); }
  /// One receiver's values, in order of step.
  [[nodiscard]] std::vector<T> of(std::size_t receiver) const {
    std::vector<T> trace;
    trace.reserve(steps());
    for (const std::vector<std::byte>& row : state()->rows) {
      if (receiver >= row.size() / sizeof(T)) throw InputError("there is no receiver " + std::to_string(receiver));
      T value;
      std::memcpy(&value, row.data() + receiver * sizeof(T), sizeof(T));
      trace.push_back(value);
    }
    return trace;
  }
  void clear() const { state()->rows.clear(); }

  [[nodiscard]] const std::shared_ptr<detail::TracesState>& state() const { return detail::checked(state_, "Traces"); }

 private:
  std::shared_ptr<detail::TracesState> state_ = std::make_shared<detail::TracesState>();
};

namespace detail::inline YOKE_COMPILER_NAMESPACE {

template <class T, bool Injects>
YOKE_FUNCTION void visit_point(const PointArgs& args, std::ptrdiff_t point) {
  if (args.skip != nullptr && *args.skip != 0) return;
  const std::ptrdiff_t offset = args.points[point].offset;
  T& cell = static_cast<T*>(args.field)[offset];
  T* values = static_cast<T*>(args.values);
  if constexpr (!Injects) {
    values[args.points[point].number] = cell;
  } else if (point == 0 || args.points[point - 1].offset != offset) {
    // The first source at a cell adds all of that cell's sources, so no two threads write one cell and the order of the
    // additions is fixed.
    for (; point < args.count && args.points[point].offset == offset; ++point) {
      cell = cell + values[args.points[point].number];
    }
  }
}

#ifdef YOKE_GPU_COMPILER
template <class T, bool Injects>
__global__ void visit_points(const PointArgs args) {
  const std::ptrdiff_t point = blockIdx.x * std::ptrdiff_t{blockDim.x} + threadIdx.x;
  if (point < args.count) visit_point<T, Injects>(args, point);
}
#elif defined(SYCL_LANGUAGE_VERSION)
template <class T, bool Injects>
struct VisitPoint {
  void operator()(std::int64_t point) const { visit_point<T, Injects>(args, point); }
  PointArgs args;
};
#endif

template <bool Injects, class T, int N>
PointAction point_action(const Field<T>& field, const std::vector<Index<N>>& points) {
  PointAction action{field.state()};
  for (const Index<N>& point : points)
    action.cells.emplace_back(Box<N>{point, point + last_axes<N>(Index<3>{1, 1, 1})});
  action.host = [](const PointArgs& args, std::ptrdiff_t point) { visit_point<T, Injects>(args, point); };
#ifdef YOKE_GPU_COMPILER
  action.gpu = {reinterpret_cast<const void*>(visit_points<T, Injects>), {128, 1, 1}};
#elif defined(SYCL_LANGUAGE_VERSION)
  action.sycl = [](const Stream& stream, const PointArgs& args) {
    const MemoryAccess accesses[] = {{.data = args.values}};
    launch_for_on_sycl(stream, args.count, VisitPoint<T, Injects>{args}, accesses);
  };
#endif
  return action;
}

}  // namespace detail::inline YOKE_COMPILER_NAMESPACE

inline namespace YOKE_COMPILER_NAMESPACE {

/// Adds `amount(step, k)` to the field at `points[k]`. `amount` runs on the host, somewhat ahead of the devices.
template <class T, int N, class Amount>
Action inject(const Field<T>& field, const std::vector<Index<N>>& points, Amount amount) {
  detail::PointAction action = detail::point_action<true>(field, points);
  action.produce = [amount, count = points.size()](std::int64_t step, void* amounts) {
    for (std::size_t k = 0; k < count; ++k) static_cast<T*>(amounts)[k] = amount(step, k);
  };
  return {action};
}

/// Appends the field's values at `points` to `traces`.
template <class T, int N>
Action sample(const Field<T>& field, const std::vector<Index<N>>& points, const Traces<T>& traces) {
  detail::PointAction action = detail::point_action<false>(field, points);
  action.traces = traces.state();
  return {action};
}

}  // namespace YOKE_COMPILER_NAMESPACE
}  // namespace yoke
