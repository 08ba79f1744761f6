#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include <yoke/stencil/detail/device/probe_operands.hpp>

#include "stencil/compile/lift.hpp"
#include "stencil/compile/marks.hpp"
#include "stencil/generated/gpu_kernels.hpp"

namespace yoke::detail {
namespace {

LiftedStage lift_anew(const StageKernels& kernels, int architecture) {
  LiftedStage lifted;
  bool may_not_end = false;
  try {
    if (generated_functor(kernels) == nullptr && kernels.gpu.probe.code == nullptr)
      throw CannotLift{fmt::format("has a cell of more than {} members", max_probed_words)};
    lifted = lift_probe(kernels, architecture, may_not_end);
  } catch (const CannotLift& failure) {
    lifted.footprint.obstacle = fmt::format("{} {}", functor_name(kernels), failure.reason);
  }
  lifted.footprint.may_not_end = may_not_end;
  return lifted;
}

}  // namespace

const LiftedStage& lift_stage(const StageKernels& kernels, int architecture) {
  static std::mutex mutex;
  static std::map<std::pair<const void*, int>, LiftedStage> lifted;
  const void* program = kernels.gpu.probe.tag;
  if (generated_functor(kernels) != nullptr) program = generated_probe(kernels, architecture).data();
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = lifted.try_emplace({program, architecture});
  if (is_new) entry->second = lift_anew(kernels, architecture);
  return entry->second;
}

std::string stage_source(const StageKernels& kernels, int architecture) {
  const LiftedStage& lifted = lift_stage(kernels, architecture);
  std::string colours;
  for (const int offset : lifted.words_read) {
    std::uint32_t word = 0;
    if (!lifted.footprint.tests_parity || offset + 4 > kernels.gpu.probe.functor_bytes) break;
    std::memcpy(&word, static_cast<const std::byte*>(kernels.functor.get()) + offset, sizeof word);
    if (word <= 1) colours += fmt::format("Offset == {} ? {} : ", offset, word);
  }
  return fmt::format(
      "template <class T, int Offset>\n__device__ __forceinline__ T member(const std::byte* at) {{ return "
      "{}load<T>(at); }}\n{}",
      colours, lifted.source);
}

}  // namespace yoke::detail
