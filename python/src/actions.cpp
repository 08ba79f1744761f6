// The pieces from which `yoke.steps` builds a step's actions: generated kernels, their arguments, and formulas.

#include <cstring>

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <yoke/core/error.hpp>
#include <yoke/stencil/action.hpp>
#include <yoke/tune/cache.hpp>

#include "bindings.hpp"
#include "fields.hpp"
#include "stencil/compile/kernel_cache.hpp"
#include "stencil/generated/gpu_kernels.hpp"
#include "stencil/state.hpp"

namespace yoke::python {
namespace {

using namespace nb::literals;
using detail::Binding;
using detail::OperandInfo;
using detail::Operation;
using detail::ReduceOp;
using detail::Role;
using detail::StageKernels;
using Offsets = std::array<int, 3>;

std::shared_ptr<StageKernels> make_kernels(std::string name, int dimensions, const std::vector<OperandInfo>& operands,
                                           const std::vector<int>& wiring, bool may_run_alone, bool squares_floats,
                                           std::uintptr_t row, std::string source) {
  if (std::ssize(operands) > detail::max_operands || wiring.size() != operands.size())
    throw InputError("a stage has at most 32 operands, and a wire for each");
  detail::GeneratedFunctor functor{.name = std::move(name),
                                   .dimensions = dimensions,
                                   .operands = {.size = static_cast<int>(operands.size())},
                                   .row = std::bit_cast<detail::RowFunction>(row),
                                   .source = std::move(source),
                                   .squares_floats = squares_floats,
                                   .may_run_alone = may_run_alone};
  std::ranges::copy(operands, functor.operands.at);
  functor.wiring.fill(-1);
  std::ranges::copy(wiring, functor.wiring.begin());
  return detail::make_generated_kernels(std::move(functor));
}

/// The architecture of each local GPU. Devices that run host code add nothing.
std::vector<int> architectures_of(const Team& team) {
  std::vector<int> architectures;
  for (const Device& device : team.local_devices()) {
    if (device.info().runs_host_code) continue;
    if (device.info().backend != "cuda")
      throw Unavailable("steps written in Python run on CPUs and CUDA GPUs, not on " + device.label());
    architectures.push_back(detail::gpu_traits(device).architecture);
  }
  return architectures;
}

void bind_kernels(nb::module_& module) {
  nb::enum_<Role>(module, "Role")
      .value("neighbours", Role::neighbours)
      .value("centre", Role::centre)
      .value("update", Role::update)
      .value("out", Role::out)
      .value("next", Role::next)
      .value("parameter", Role::parameter)
      .value("scalar", Role::scalar)
      .value("profile", Role::profile)
      .value("index", Role::index)
      .value("step", Role::step)
      .value("reduction", Role::reduction);
  nb::enum_<ReduceOp>(module, "ReduceOp")
      .value("sum", ReduceOp::sum)
      .value("min", ReduceOp::min)
      .value("max", ReduceOp::max);
  nb::class_<OperandInfo>(module, "Operand")
      .def(
          "__init__",
          [](OperandInfo* self, Role role, int bytes, const Offsets& low, const Offsets& high, bool corners, int axis,
             ReduceOp op) {
            new (self)
                OperandInfo{role, bytes, {{low[0], low[1], low[2]}, {high[0], high[1], high[2]}, corners}, axis, op};
          },
          "role"_a, "bytes"_a, "low"_a, "high"_a, "corners"_a, "axis"_a, "op"_a);
  const nb::class_<StageKernels> kernels(module, "Kernels");
  module.def("make_kernels", make_kernels, "name"_a, "dimensions"_a, "operands"_a, "wiring"_a, "may_run_alone"_a,
             "squares_floats"_a, "row"_a, "source"_a);
  module.def("architectures_of", architectures_of, "team"_a);
  module.def(
      "compile_for_gpu",
      [](const std::vector<std::shared_ptr<StageKernels>>& stages, int architecture) {
        detail::compile_generated(stages, architecture);
      },
      "stages"_a, "architecture"_a, WithoutGil());

  module.def(
      "load_code",
      [](const std::string& key) -> std::optional<nb::bytes> {
        const std::optional<std::string> code = detail::KernelCache(tuning_cache_folder()).load(key);
        return code ? std::optional(nb::bytes(code->data(), code->size())) : std::nullopt;
      },
      "key"_a);
  module.def(
      "store_code",
      [](const std::string& key, const nb::bytes& code) {
        detail::KernelCache(tuning_cache_folder()).store(key, {code.c_str(), code.size()});
      },
      "key"_a, "code"_a);
}

/// Copies `bytes` into a parameter, or into the start of a profile.
void set_bytes(const Binding& binding, const nb::bytes& bytes) {
  const std::size_t room = binding.parameter ? binding.parameter->bytes.size()
                           : binding.profile ? binding.profile->values.front().size_bytes()
                                             : 0;
  if (room == 0 || bytes.size() > room) throw InputError("a stage's argument has no room for so many bytes");
  if (binding.parameter) {
    binding.parameter->require_idle("a step");
    std::memcpy(binding.parameter->bytes.data(), bytes.c_str(), bytes.size());
    return;
  }
  const detail::GridState& grid = *binding.profile->grid;
  for (int local = 0; local < grid.local_count(); ++local)
    copy(binding.profile->values[local].data(), bytes.c_str(), bytes.size(), grid.streams[local]);
  grid.sync();
}

Binding make_parameter(std::size_t bytes) {
  auto parameter = Parameter<detail::ParameterValues>().state();
  parameter->bytes = parameter->bytes.first(std::min(bytes, parameter->bytes.size()));
  return {.parameter = parameter};
}

void bind_arguments(nb::module_& module) {
  nb::class_<Binding>(module, "Binding").def(nb::init<>()).def("set", set_bytes, "bytes"_a);
  module.def("parameter", make_parameter, "bytes"_a);

  nb::enum_<Operation>(module, "Operation")
      .value("add", Operation::add)
      .value("subtract", Operation::subtract)
      .value("multiply", Operation::multiply)
      .value("divide", Operation::divide)
      .value("negate", Operation::negate)
      .value("absolute", Operation::absolute)
      .value("root", Operation::root)
      .value("min", Operation::min)
      .value("max", Operation::max)
      .value("less", Operation::less)
      .value("less_equal", Operation::less_equal)
      .value("both", Operation::both)
      .value("either", Operation::either)
      .value("choose", Operation::choose)
      .value("round_to_float", Operation::round_to_float);
  nb::class_<Measure>(module, "Formula").def(nb::init<double>(), "number"_a);
  module.def(
      "formula",
      [](Operation operation, const std::vector<Measure>& operands) {
        auto formula = std::make_shared<detail::Formula>(detail::Formula{operation});
        for (const Measure& operand : operands) formula->operands.push_back(operand.state());
        return Measure(formula);
      },
      "operation"_a, "operands"_a);

  using Total = Reduction<double>;
  nb::class_<Total, Measure>(module, "Reduction")
      .def(
          "__init__", [](Total* self, bool exact, bool history) { new (self) Total({exact, history}); }, "exact"_a,
          "history"_a)
      .def_prop_ro("value", &Total::value)
      .def("take_history", [](const Total& total) { return std::exchange(total.state()->scalar->history, {}); })
      .def("fed", [](const Total& total) { return Binding{.formula = total.state()}; })
      .def("read", [](const Total& total) {
        detail::mark_fed_back(*total.state());
        return Binding{.formula = total.state()};
      });
}

}  // namespace

void bind_actions(nb::module_& module) {
  bind_kernels(module);
  bind_arguments(module);
  const nb::class_<Action> action(module, "Action");
  module.def(
      "stage",
      [](const StageKernels& kernels, const Sizes& begin, const Sizes& end, std::vector<Binding> bindings) {
        const detail::AnyBox box({index_of(begin), index_of(end, 1)}, static_cast<int>(begin.size()));
        // A copy, so that no thread of the library holds a Python object.
        return Action{detail::StageAction{box, std::make_shared<StageKernels>(kernels), std::move(bindings)}};
      },
      "kernels"_a, "begin"_a, "end"_a, "bindings"_a);
  module.def(
      "swap", [](const Binding& a, const Binding& b) { return Action{detail::SwapAction{a.field, b.field}}; },
      "first"_a, "second"_a);
  module.def("repeat", repeat, "count"_a, "actions"_a);
}

}  // namespace yoke::python
