#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include <yoke/stencil/detail/device/probe_operands.hpp>

#include "core/demangle.hpp"
#include "stencil/compile/lift.hpp"
#include "stencil/compile/lift_function.hpp"
#include "stencil/generated/gpu_kernels.hpp"

namespace yoke::detail {
namespace {

constexpr std::array<std::string_view, tally_members> tally_names{"narrow", "wide", "magnitude"};

std::string input_name(int operand, const Tap& tap) {
  const Index<3> shifted = tap.offset + Index<3>{max_radius, max_radius, max_radius};
  return fmt::format("in{}_{}_{}_{}_{}", operand, tap.word, shifted[0], shifted[1], shifted[2]);
}

/// Roughly the instructions that the assembler makes of one.
int cost_of(const ptx::Statement& statement) {
  const std::string& name = statement.words.front();
  if (statement.is_directive || statement.is_label || statement.has("param")) return 0;
  if (name == "{" || name == "}" || name == "mov" || name == "ret" || name == "cvta" || name == "neg" || name == "abs")
    return 0;
  if (name == "call") return 40;
  if (name == "div" || name == "rem" || name == "sqrt" || name == "rcp")
    return statement.has("approx") ? 4 : statement.has("f32") && name == "div" ? 16 : 10;
  return 1;
}

bool is_mark(const ptx::Statement& statement) {
  return !statement.is_directive && !statement.operands.empty() && statement.operands.front().starts_with("yoke_");
}

/// Writes numbers into the marks in place of registers that are sure to hold them there. The compiler may later give
/// such a register another value, so it is not enough that it is set only once.
ptx::Function with_numbers_in_marks(ptx::Function probe) {
  std::vector<ptx::Statement>& body = probe.body;
  std::map<std::string, std::vector<std::size_t>> jumps;  // to each label
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at].words.front() == "bra") jumps[body[at].operands.front()].push_back(at);
  }
  std::map<std::string, std::size_t> set_at;  // by a move of a number
  for (std::size_t at = 0; at < body.size(); ++at) {
    ptx::Statement& statement = body[at];
    for (const std::size_t from : statement.is_label ? jumps[statement.words.front()] : std::vector<std::size_t>{})
      std::erase_if(set_at, [&](const auto& known) { return from < known.second || from > at; });
    if (statement.is_directive || statement.operands.empty()) continue;
    for (std::string& operand : statement.operands) {
      if (is_mark(statement) && set_at.contains(operand)) operand = body[set_at.at(operand)].operands[1];
    }
    for (const std::string& target : ptx::elements_of(statement.operands.front())) set_at.erase(target);
    const bool is_read = at > 0 && is_mark(body[at - 1]);
    if (statement.words.front() == "mov" && statement.guard.empty() && !is_read &&
        ptx::is_number(statement.operands[1]))
      set_at[statement.operands.front()] = at;
  }
  return probe;
}

/// Whether a branch goes back, other than after counting up or down to a number.
bool has_open_loop(const std::vector<ptx::Statement>& body) {
  const auto last_to_set = [&](std::size_t before, const std::string& name) {
    for (std::size_t at = before; at-- > 0;) {
      if (!body[at].operands.empty() && body[at].operands.front() == name) return at;
    }
    return std::size_t{0};
  };
  const auto takes_number = [&](std::size_t at, std::string_view name) {
    const ptx::Statement& statement = body[at];
    return statement.words.front() == name && !statement.words.back().starts_with('f') &&
           ptx::is_number(statement.operands[2]);
  };
  std::set<std::string> labels;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const ptx::Statement& branch = body[at];
    if (branch.is_label) labels.insert(branch.words.front());
    if (branch.words.front() != "bra" || !labels.contains(branch.operands.front())) continue;
    const std::size_t test = last_to_set(at, branch.guard.substr(branch.guard.starts_with('!') ? 1 : 0));
    if (!takes_number(test, "setp") || !takes_number(last_to_set(test, body[test].operands[1]), "add")) return true;
  }
  return false;
}

bool calls_users_function(const ptx::Statement& statement) {
  return statement.words.front() == "call" &&
         std::ranges::any_of(statement.operands, [](const std::string& operand) { return operand.starts_with("_Z"); });
}

class StageLifter {
 public:
  StageLifter(const StageKernels& kernels, const ptx::Module& module, const ptx::Function& probe)
      : operands_(kernels.operands), probe_(probe), module_{module}, lifter_(module_, probe, "constants") {
    for (int position = 0; position < operands_.size; ++position)
      footprint_.operands.push_back({kernels.gpu.probe.word_bytes.at(position)});
    footprint_.constant_bytes =
        round_up(operands_.parameter_offset(), 16) + round_up(kernels.gpu.probe.functor_bytes, 16);
  }

  LiftedStage lift() && {
    for (auto statement = probe_.body.begin(); statement != probe_.body.end(); ++statement) {
      const std::string target =
          statement->operands.empty() || statement->is_directive ? "" : statement->operands.front();
      if (target == "yoke_read") {
        read(statement->operands, statement[1].operands.front());
        ++statement;
      } else if (target == "yoke_write") {
        write(statement->operands);
      } else {
        lifter_.add(*statement);
        footprint_.tests_parity = footprint_.tests_parity || (operands_.sees_index() && takes_parity(*statement));
        footprint_.branches = footprint_.branches || statement->words.front() == "bra" || cost_of(*statement) >= 10;
        footprint_.has_local_arrays =
            footprint_.has_local_arrays || (statement->has("local") && statement->words.front() == "st");
        footprint_.instructions += cost_of(*statement);
        if (statement->has("f64") && statement->words.front() != "selp")
          footprint_.double_instructions += cost_of(*statement);
      }
    }
    footprint_.takes_any_values = footprint_.takes_any_values && lifter_.takes_any_values();
    std::string source = fmt::format("{}__device__ __forceinline__ void call({}) {{\n{}}}\n", module_.definitions,
                                     fmt::join(parameters(), ", "), lifter_.body());
    return {std::move(footprint_), std::move(source), lifter_.words_read()};
  }

 private:
  /// As `n & 1` and `n % 2` do.
  [[nodiscard]] bool takes_parity(const ptx::Statement& statement) const {
    if (statement.words.front() != "and" || statement.has("pred")) return false;
    const auto mask = static_cast<std::int32_t>(lifter_.constant(statement.operands[2]).value_or(0));
    return mask == 1 || mask == -2;
  }

  struct Mark {
    int operand;
    int word;
    int member;  ///< of a reduction's Tally, or -1
  };

  [[nodiscard]] Mark mark_of(const std::string& name) const {
    const std::optional<std::int64_t> number = lifter_.constant(name);
    if (!number) throw CannotLift{"chooses among its parameters as it runs"};
    const auto operand = static_cast<int>((*number - first_mark) / max_probed_words);
    const int tally = operand - probed_tally(0, 0);
    if (tally >= 0) return {tally / tally_members, 0, tally % tally_members};
    return {operand, static_cast<int>(*number % max_probed_words), -1};
  }

  /// An offset that is known only as the functor runs chooses among all that the shape allows.
  void read(const std::vector<std::string>& mark, const std::string& target) {
    const auto [operand, word, member] = mark_of(mark[1]);
    if (member >= 0) {
      return lifter_.add_text(
          fmt::format("{} = bits(tally{}.{});", lifter_.value(target), operand, tally_names.at(member)));
    }
    const Shape& shape = operands_[operand].shape;
    std::vector<std::pair<Tap, std::string>> choices{{{word}, "true"}};
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<std::int64_t> known = lifter_.constant(mark[2 + axis]);
      const int first = known ? static_cast<int>(*known) : shape.low[axis];
      for (const auto& [tap, condition] : std::exchange(choices, {})) {
        for (int offset = first; offset <= (known ? first : shape.high[axis]); ++offset) {
          choices
              .emplace_back(
                  tap, known ? condition
                             : fmt::format("{} && s32({}) == {}", condition, lifter_.value(mark[2 + axis]), offset))
              .first.offset[axis] = offset;
        }
      }
    }
    std::string chosen;
    for (const auto& [tap, condition] : choices) {
      if (!shape.corners && std::ranges::count(tap.offset.at, 0) < 2) continue;
      footprint_.operands[operand].taps.push_back(tap);
      const std::string input = input_name(operand, tap);
      footprint_.instructions += chosen.empty() ? 0 : 2;
      chosen = chosen.empty() ? input : fmt::format("{} ? {} : {}", condition, input, chosen);
    }
    lifter_.add_text(fmt::format("{} = {};", lifter_.value(target), chosen.empty() ? "0" : chosen));
  }

  void write(const std::vector<std::string>& mark) {
    const auto [operand, word, member] = mark_of(mark[2]);
    const std::string value = lifter_.value(mark[1]);
    if (member >= 0) {
      lifter_.add_text(
          fmt::format("tally{}.{} = as<f{}>({});", operand, tally_names.at(member), member == 0 ? 32 : 64, value));
    } else if (operand == probed_stray) {
      footprint_.takes_any_values = footprint_.takes_any_values && lifter_.constant(mark[1]) == 0;
      lifter_.add_text(fmt::format("stray = {};", value));
    } else {
      lifter_.add_text(fmt::format("out{}_{} = {};", operand, word, value));
    }
  }

  std::vector<std::string> parameters() {
    const auto word_type = [&](int position) { return footprint_.operands[position].word_bytes == 8 ? "u64" : "u32"; };
    std::vector<std::string> all{"const std::byte* constants"};
    for (int position = 0; position < operands_.size; ++position) {
      std::vector<Tap>& taps = footprint_.operands[position].taps;
      sort_taps(taps);
      for (const Tap& tap : taps) all.push_back(fmt::format("{} {}", word_type(position), input_name(position, tap)));
    }
    for (int position = 0; position < operands_.size; ++position) {
      const OperandInfo& operand = operands_[position];
      if (operand.role == Role::reduction) all.push_back(fmt::format("Tally& tally{}", position));
      for (int word = 0; is_written(operand.role) && word < operand.bytes / footprint_.operands[position].word_bytes;
           ++word)
        all.push_back(fmt::format("{}& out{}_{}", word_type(position), position, word));
    }
    all.emplace_back("u32& stray");
    return all;
  }

  const Operands& operands_;
  const ptx::Function& probe_;
  LiftedModule module_;
  FunctionLifter lifter_;
  Footprint footprint_;
};

ptx::Function probe_of(const StageKernels& kernels, const std::optional<ptx::Module>& module, int architecture) {
  const ProbeKernel& probe = kernels.gpu.probe;
  if (!module) {
    throw CannotLift{
        fmt::format("was compiled without readable PTX; give its file to yoke_kernel_sources, or add "
                    "--no-compress -gencode arch=compute_{0},code=compute_{0}",
                    architecture)};
  }
  const std::string program = probe.program != nullptr ? demangle(probe.program->name()) : "";
  const std::vector<ptx::Function> found =
      module->kernels("_ZN4yoke6detail5probeI", "void yoke::detail::probe<" + program);
  if (found.size() != 1) throw CannotLift{"has no name of its own in its file; declare it outside any function"};
  return with_numbers_in_marks(found.front());
}

std::optional<ptx::Module> module_of(const StageKernels& kernels, int architecture) {
  if (generated_functor(kernels) != nullptr) return ptx::Module(generated_probe(kernels, architecture));
  const void* const fat_binary = kernels.gpu.probe.fat_binary;
  if (fat_binary == nullptr) throw CannotLift{fmt::format("has a cell of more than {} members", max_probed_words)};
  return ptx::Module::in_fat_binary(fat_binary, architecture);
}

LiftedStage lift_anew(const StageKernels& kernels, int architecture) {
  LiftedStage lifted;
  bool may_not_end = false;
  try {
    const std::optional<ptx::Module> module = module_of(kernels, architecture);
    const ptx::Function probe = probe_of(kernels, module, architecture);
    may_not_end = has_open_loop(probe.body) || std::ranges::any_of(probe.body, calls_users_function);
    lifted = StageLifter(kernels, *module, probe).lift();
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
  const void* program = kernels.gpu.probe.program;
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
