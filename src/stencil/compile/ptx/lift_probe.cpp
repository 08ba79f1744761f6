#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "stencil/compile/ptx/lift_function.hpp"
#include "stencil/generated/gpu_kernels.hpp"

namespace yoke::detail {
namespace {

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

/// Replaces each register in a mark by its constant, where it is sure to hold one at that point. The compiler may reuse
/// the register later, so looking only for registers that are set once would miss some.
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

/// Whether the register is a plain counter: it is only ever set to constants, or to such a register plus a constant.
bool only_counts(const std::vector<ptx::Statement>& body, const std::string& counter) {
  std::vector<std::string> names{counter};
  for (std::size_t next = 0; next < names.size(); ++next) {
    for (std::size_t at = 1; at < body.size(); ++at) {
      const ptx::Statement& statement = body[at];
      if (statement.is_directive || statement.operands.size() < 2) continue;
      if (std::ranges::count(ptx::elements_of(statement.operands.front()), names[next]) == 0) continue;
      const bool steps = statement.words.front() == "add" && ptx::is_number(statement.operands[2]);
      if (!steps && (statement.words.front() != "mov" || is_mark(body[at - 1]))) return false;
      const std::string& source = statement.operands[1];
      if (!source.starts_with('%') && !ptx::is_number(source)) return false;
      if (source.starts_with('%') && std::ranges::count(names, source) == 0) names.push_back(source);
    }
  }
  return true;
}

/// Whether there is a loop other than one that counts between two constants.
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
    if (!only_counts(body, body[test].operands[1])) return true;
  }
  return false;
}

bool calls_users_function(const ptx::Statement& statement) {
  return statement.words.front() == "call" &&
         std::ranges::any_of(statement.operands, [](const std::string& operand) { return operand.starts_with("_Z"); });
}

void note_in(Footprint& footprint, const ptx::Statement& statement) {
  const std::string& name = statement.words.front();
  footprint.branches = footprint.branches || name == "bra" || cost_of(statement) >= 10;
  footprint.has_local_arrays = footprint.has_local_arrays || (statement.has("local") && name == "st");
  footprint.instructions += cost_of(statement);
  if (statement.has("f64") && name != "selp") footprint.double_instructions += cost_of(statement);
}

LiftedStage lift(const StageKernels& kernels, const ptx::Module& module, const ptx::Function& probe) {
  Marks marks(kernels);
  LiftedModule lifted{module};
  FunctionLifter lifter(lifted, probe, "constants");
  for (auto statement = probe.body.begin(); statement != probe.body.end(); ++statement) {
    const auto operand = [&](int position) {
      const std::string& name = statement->operands[position];
      return MarkValue{lifter.value(name), lifter.constant(name)};
    };
    const std::string target = is_mark(*statement) ? statement->operands.front() : "";
    if (target == "yoke_read") {
      const std::string word = marks.read(operand(1), {operand(2), operand(3), operand(4)});
      ++statement;  // to the move that names where the word goes
      lifter.add_text(fmt::format("{} = {};", operand(0).text, word));
    } else if (target == "yoke_write") {
      lifter.add_text(marks.write(operand(2), operand(1)));
    } else {
      lifter.add(*statement);
      if (statement->words.front() == "and" && !statement->has("pred"))
        marks.note_mask(lifter.constant(statement->operands[2]));
      note_in(marks.footprint(), *statement);
    }
  }
  if (!lifter.takes_any_values()) marks.footprint().takes_any_values = false;
  return std::move(marks).finish(lifted.definitions, lifter.body(), lifter.words_read());
}

}  // namespace

LiftedStage lift_probe(const StageKernels& kernels, int architecture, bool& may_not_end) {
  const std::optional<ptx::Module> module = generated_functor(kernels) != nullptr
                                                ? ptx::Module(generated_probe(kernels, architecture))
                                                : ptx::Module::in_fat_binary(kernels.gpu.probe.code, architecture);
  if (!module) {
    throw CannotLift{
        fmt::format("was compiled without readable PTX; give its file to yoke_kernel_sources, or add "
                    "--no-compress -gencode arch=compute_{0},code=compute_{0}",
                    architecture)};
  }
  const std::optional<ptx::Function> found = module->kernel(probe_name(kernels));
  if (!found) throw CannotLift{probe_not_found};
  const ptx::Function probe = with_numbers_in_marks(*found);
  may_not_end = has_open_loop(probe.body) || std::ranges::any_of(probe.body, calls_users_function);
  return lift(kernels, *module, probe);
}

}  // namespace yoke::detail
