#include "core/demangle.hpp"
#include "stencil/generated/stage.hpp"

namespace yoke::detail {

std::shared_ptr<StageKernels> make_generated_kernels(GeneratedFunctor functor) {
  auto kernels = std::make_shared<StageKernels>();
  kernels->functor_type = &typeid(GeneratedStage);
  kernels->operands = functor.operands;
  kernels->narrow_squares = functor.squares_floats && functor.operands.writes_only_next();
  if (functor.row != nullptr)
    kernels->host = {sweep_generated_rows, sweep_generated_rows, sweep_generated_rows, sweep_generated_rows};
  kernels->gpu.probe.functor_bytes = 1;  // of an empty struct
  for (int position = 0; position < functor.operands.size; ++position) {
    const OperandInfo& operand = functor.operands[position];
    kernels->gpu.probe.word_bytes.at(position) = operand.role == Role::scalar ? 8 : std::min(operand.bytes, 8);
  }
  kernels->functor = std::make_shared<GeneratedStage>(std::move(functor));
  return kernels;
}

const GeneratedStage* generated_functor(const StageKernels& kernels) {
  const bool is_generated = *kernels.functor_type == typeid(GeneratedStage);
  return is_generated ? static_cast<const GeneratedStage*>(kernels.functor.get()) : nullptr;
}

std::string functor_name(const StageKernels& kernels) {
  const GeneratedStage* generated = generated_functor(kernels);
  return generated != nullptr ? generated->name : demangle(kernels.functor_type->name());
}

}  // namespace yoke::detail
