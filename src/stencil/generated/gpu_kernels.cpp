#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include <yoke/tune/cache.hpp>

#include "stencil/compile/compiler.hpp"
#include "stencil/compile/kernel_cache.hpp"
#include "stencil/generated/gpu_kernels.hpp"

namespace yoke::detail {
namespace {

/// An instance of a kernel template. `facts` are constant expressions about it that only the compiler can evaluate.
struct Recipe {
  std::string_view shape;
  std::string_view kernel;
  std::vector<std::string_view> facts;
  std::string_view option;
};

Recipe probe_recipe() {
  return {"void",
          "probe<P>",
          {"has_kernel<PlaneShapes<W>::Planes>", "has_kernel<RowShapes<W>::Wide>", "has_kernel<RowShapes<W>::Narrow>"}};
}

Recipe plain_recipe(bool exact) {
  return {exact ? "PlainShapes<P>::Exact" : "PlainShapes<P>::Plain",
          exact ? "plain_sweep<P, Chosen, true>" : "plain_sweep<P, Chosen, false>",
          {"Chosen::lanes", "Chosen::rows", "Chosen::tile_z", "Chosen::tile_y", "Chosen::tile_x"}};
}

Recipe total_recipe() { return {"void", "total_partials<total_threads>", {"total_threads"}}; }

/// NVRTC's shared-memory addresses are twice as wide as nvcc's. Without the extra option, the assembler spills
/// registers in the mover's loop of a wide kernel, which costs Jacobi 13% on an H100. A kernel with reductions matches
/// nvcc's speed without it.
Recipe rows_recipe(const GeneratedFunctor& functor, bool wide) {
  const bool spills = wide && functor.operands.count(Role::reduction) == 0;
  return {wide ? "RowShapes<W>::Wide" : "RowShapes<W>::Narrow",
          "fused_rows<W, Chosen>",
          {"Chosen::depth", "Chosen::unroll", "Chosen::threads / warp_lanes", "Chosen::width",
           "RowRecord<W, Chosen>::bytes", "sizeof(WidenedSums<W, Chosen>)"},
          spills ? "--ptxas-options=--register-usage-level=10" : ""};
}

Recipe planes_recipe() {
  return {"PlaneShapes<W>::Planes",
          "fused_planes<W, Chosen>",
          {"Chosen::threads", "sizeof(Patch<W, Chosen>::Shared)", "Chosen::depth", "Chosen::unroll", "Chosen::owned_x",
           "Chosen::owned_y"}};
}

constexpr std::string_view outline = R"(#include <yoke/stencil/detail/device/fused_shapes.cuh>
#include <yoke/stencil/detail/device/probe.cuh>

using namespace yoke::detail;

namespace yoke::detail {{
{program}
}}
using Chosen = {shape};
)";

constexpr std::string_view wires_outline = R"(
struct Wires {{
  YOKE_FUNCTION static constexpr int next_of(int position) {{
    constexpr int wiring[] = {{{}}};
    return wiring[position];
  }}
}};
using W = Wired<P, Wires>;)";

std::string source_of(const GeneratedFunctor& functor, const Recipe& recipe) {
  const bool is_total = recipe.kernel == total_recipe().kernel;  // one serves all stages
  const std::string program =
      is_total ? "" : functor.source + fmt::format(wires_outline, fmt::join(functor.wiring, ", "));
  std::string source =
      fmt::format(fmt::runtime(outline), fmt::arg("program", program), fmt::arg("shape", recipe.shape));
  // Each fact is stored plus one, because PTX omits an initialiser of 0.
  for (std::size_t fact = 0; fact < recipe.facts.size(); ++fact)
    source += fmt::format("__device__ int yoke_fact{} = 1 + {};\n", fact, recipe.facts[fact]);
  return source;
}

struct Built {
  std::string name;
  std::vector<int> facts;
  std::string code;  ///< PTX for a probe, and else machine code
};

/// Returns a cache entry: a line with the name and the facts, and then the code.
std::string compile(const std::string& source, const Recipe& recipe, int architecture) {
  const CompiledKernel compiled =
      compile_kernel(source, architecture, {std::string(recipe.kernel), std::string(recipe.option)});
  std::string entry = compiled.name;
  for (std::size_t fact = 0; fact < recipe.facts.size(); ++fact) {
    const std::string label = fmt::format("yoke_fact{} = ", fact);
    entry += fmt::format(" {}", std::stoi(compiled.ptx.substr(compiled.ptx.find(label) + label.size(), 16)) - 1);
  }
  return entry + '\n' + (recipe.kernel == probe_recipe().kernel ? compiled.ptx : compiled.code);
}

Built parse(const std::string& entry) {
  const std::size_t line_end = entry.find('\n');
  Built built{.code = entry.substr(line_end + 1)};
  std::istringstream heading(entry.substr(0, line_end));
  heading >> built.name;
  for (int fact = 0; heading >> fact;) built.facts.push_back(fact);
  return built;
}

const Built& build(const GeneratedFunctor& functor, const Recipe& recipe, int architecture) {
  struct Entry {
    std::mutex mutex;
    std::optional<Built> built;
  };
  static std::mutex mutex;
  static std::map<std::string, Entry> entries;

  const std::string source = source_of(functor, recipe);
  const std::string name = fmt::format("{} for {} {}\n{}", recipe.kernel, architecture, recipe.option, source);
  Entry& entry = (std::scoped_lock(mutex), entries[name]);
  const std::scoped_lock lock(entry.mutex);
  if (entry.built) return *entry.built;
  const std::string key = compiler_settings(architecture) + name;
  const KernelCache cache(tuning_cache_folder());
  std::optional<std::string> stored = cache.load(key);
  if (!stored) cache.store(key, stored.emplace(compile(source, recipe, architecture)));
  return entry.built.emplace(parse(*stored));
}

struct FusedForms {
  bool planes = false;
  std::vector<bool> rows;  ///< whether each is wide
};

FusedForms fused_forms(const GeneratedFunctor& functor, int architecture) {
  if (!functor.may_run_alone) return {};
  const std::vector<int>& has = build(functor, probe_recipe(), architecture).facts;
  FusedForms forms{has[0] != 0};
  if (has[1] != 0) forms.rows.push_back(true);
  if (has[2] != 0) forms.rows.push_back(false);
  return forms;
}

GpuKernels load(const GeneratedFunctor& functor, const Device& device) {
  const int architecture = gpu_traits(device).architecture;
  const auto loaded = [&](const Recipe& recipe) {
    const Built& built = build(functor, recipe, architecture);
    return std::pair(load_kernel(device, built.code, built.name.c_str()), built.facts);
  };
  const auto block = [](int x, int y = 1) {
    return std::array{static_cast<unsigned>(x), static_cast<unsigned>(y), 1U};
  };
  const auto plain = [&](bool exact) {
    const auto [function, facts] = loaded(plain_recipe(exact));
    return PlainKernel{{function, block(facts[0], facts[1])}, {facts[2], facts[3], facts[4]}};
  };

  GpuKernels kernels{.plain = plain(false), .fused_wiring = functor.wiring};
  if (functor.operands.count(Role::reduction) > 0) {
    kernels.exact = plain(true);
    const auto [function, facts] = loaded(total_recipe());
    kernels.total = {function, block(facts[0])};
  }
  const FusedForms forms = fused_forms(functor, architecture);
  for (const bool wide : forms.rows) {
    const auto [function, facts] = loaded(rows_recipe(functor, wide));
    kernels.fused_rows.push_back({function, facts[0], facts[1], facts[2], facts[3], facts[4], facts[5]});
  }
  if (forms.planes) {
    const auto [function, facts] = loaded(planes_recipe());
    kernels.fused_planes = {
        {function, block(facts[0]), static_cast<std::size_t>(facts[1])}, facts[2], facts[3], facts[4], facts[5]};
  }
  return kernels;
}

void run_in_parallel(const std::vector<std::function<void()>>& jobs) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::min<std::size_t>(jobs.size(), std::thread::hardware_concurrency() + 1));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t job = next++; job < jobs.size(); job = next++) jobs[job]();
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace

const GpuKernels& gpu_kernels_of(const StageKernels& stage, const Device& device) {
  const GeneratedStage* generated = generated_functor(stage);
  if (generated == nullptr) return stage.gpu;
  const std::scoped_lock lock(generated->mutex);
  for (const auto& [owner, kernels] : generated->loaded) {
    if (owner == device) return *kernels;
  }
  return *generated->loaded.emplace_back(device, std::make_unique<const GpuKernels>(load(*generated, device))).second;
}

std::string_view generated_probe(const StageKernels& stage, int architecture) {
  return build(*generated_functor(stage), probe_recipe(), architecture).code;
}

void compile_generated(std::span<const std::shared_ptr<StageKernels>> stages, int architecture) {
  std::vector<std::function<void()>> jobs;
  for (const auto& stage : stages) {
    const GeneratedFunctor* functor = generated_functor(*stage);
    const auto add = [&](const Recipe& recipe) { jobs.emplace_back([=] { build(*functor, recipe, architecture); }); };
    const FusedForms forms = fused_forms(*functor, architecture);
    for (const bool wide : forms.rows) add(rows_recipe(*functor, wide));
    if (forms.planes) add(planes_recipe());
    add(plain_recipe(false));
    add(probe_recipe());
    if (functor->operands.count(Role::reduction) == 0) continue;
    add(plain_recipe(true));
    add(total_recipe());
  }
  run_in_parallel(jobs);
}

}  // namespace yoke::detail
