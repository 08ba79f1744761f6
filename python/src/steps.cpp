// The stencil layer as `yoke.steps` drives it: stages of generated functors, and steps that borrow the arrays' cells.

#include <algorithm>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <yoke/core/error.hpp>
#include <yoke/stencil/step.hpp>

#include "bindings.hpp"
#include "fields.hpp"
#include "stencil/state.hpp"
#include "watch.hpp"

namespace yoke::python {
namespace {

using detail::Binding;
using detail::FieldState;

/// The placeholder fields that a step's actions refer to. They have no memory of their own, so that one Step can run on
/// any arrays.
class Slots {
 public:
  Slots(const Team& team, const Sizes& size, const std::vector<bool>& periodic) : grid_(shared_grid(team, size)) {
    for (const bool wraps : periodic) sides_.push_back(Ends<char>(wraps ? yoke::periodic : bounded).state());
  }

  Binding add(const std::string& name, const std::string& dtype) {
    return {.field = fields_.emplace_back(NumberField(*grid_, name, element_type_named(dtype), sides_).state())};
  }

  [[nodiscard]] const std::shared_ptr<const AnyGrid>& grid() const { return grid_; }
  [[nodiscard]] const std::vector<std::shared_ptr<FieldState>>& fields() const { return fields_; }

 private:
  std::shared_ptr<const AnyGrid> grid_;
  std::vector<detail::AnyEnds> sides_;
  std::vector<std::shared_ptr<FieldState>> fields_;
};

/// Lends each array's memory to its slot, for as long as this object lives.
class Loan {
 public:
  Loan(const Slots& slots, const std::vector<ArrayField*>& arrays) : slots_(slots.fields()) {
    if (arrays.size() != slots_.size()) throw InputError("a step needs one array for each of its slots");
    for (ArrayField* array : arrays) {
      FieldState& lender = *lenders_.emplace_back(array->on_grid(slots.grid()).state());
      lender.require_idle("an array");
      if (std::ranges::count(arrays, array) > 1) throw InputError("one array cannot fill two of a step's slots");
      if (!lender.view.expired())
        throw InputError(
            "a part of one of the arrays is still borrowed; delete what from_dlpack gave before a step runs");
      if (!lender.current) lender.grid->team.processes().collectively("making an array", [&] { lender.storage(); });
    }
    exchange();
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { exchange(); }

 private:
  void exchange() {
    for (std::size_t number = 0; number < slots_.size(); ++number) {
      FieldState& slot = *slots_[number];
      FieldState& lender = *lenders_[number];
      std::swap(slot.current, lender.current);
      std::swap(slot.spares, lender.spares);
      std::swap(slot.revision, lender.revision);
      slot.valid_halo = lender.valid_halo = {};
      slot.is_written = lender.is_written = true;
      lender.in_use = !lender.in_use;
    }
  }

  const std::vector<std::shared_ptr<FieldState>>& slots_;
  std::vector<std::shared_ptr<FieldState>> lenders_;
};

/// Step numbers start at 0 in each run. Returns whether the test has passed.
bool run(Step& step, const Slots& slots, const std::vector<ArrayField*>& arrays, std::int64_t steps,
         const std::optional<Measure>& test, nb::callable progress) {
  Watch watch(std::move(progress));
  RunResult result;
  {
    const nb::gil_scoped_release without_gil;
    step.set_steps_done(0);
    const Loan loan(slots, arrays);
    RunOptions options{.max_steps = steps};
    if (steps > 1) options.cancel = [&] { return watch.should_stop(step.steps_done()); };
    result = test ? step.run_until(StopTest(test->state()), options) : step.run(steps, options);
  }
  watch.raise_if(result.cancelled);
  return result.converged;
}

std::tuple<int, std::string> explain(Step& step, const Slots& slots, const std::vector<ArrayField*>& arrays) {
  const Loan loan(slots, arrays);
  step.prepare();
  const Explanation explanation = step.explain();
  return {explanation.depth, to_string(explanation)};
}

}  // namespace

void bind_steps(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Slots>(module, "Slots")
      .def(nb::init<const Team&, const Sizes&, const std::vector<bool>&>(), "team"_a, "size"_a, "periodic"_a,
           WithoutGil())
      .def("add", &Slots::add, "name"_a, "dtype"_a)
      .def(
          "profile",
          [](const Slots& slots, int axis, std::size_t bytes) {
            auto profile =
                std::make_shared<detail::ProfileState>(slots.grid()->state(), slots.grid()->axis_in_3d(axis));
            for (const Stream& stream : profile->grid->streams) profile->values.emplace_back(stream.device(), bytes);
            return Binding{.profile = profile};
          },
          "axis"_a, "bytes"_a);

  nb::class_<Step>(module, "Step")
      .def(
          "__init__",
          [](Step* self, const std::vector<Action>& actions, int depth, const std::string& model) {
            new (self) Step(actions, {.model = model, .depth = depth});
          },
          "actions"_a, "depth"_a, "model"_a)
      .def_prop_ro("steps_done", &Step::steps_done)
      .def("run", run, "slots"_a, "arrays"_a, "steps"_a, "test"_a.none(), "progress"_a)
      .def("explain", explain, "slots"_a, "arrays"_a, WithoutGil());
}

}  // namespace yoke::python
