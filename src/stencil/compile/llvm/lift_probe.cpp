// Turns a probe's LLVM IR back into C++: a variable for each value, and a statement for each instruction.

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "core/demangle.hpp"
#include "stencil/compile/llvm/expressions.hpp"
#include "stencil/compile/marks.hpp"

namespace yoke::detail {
namespace llvm {
namespace {

/// The blocks that end by going back to the start of a loop.
std::vector<const Block*> loop_ends(const Function& function) {
  std::vector<const Block*> ends;
  std::map<std::string, bool> is_on_path;                                 // of each block that has been met
  const auto visit = [&](const auto& self, const Block& block) -> void {  // NOLINT(misc-no-recursion)
    is_on_path[block.label] = true;
    for (const std::string& target : block.instructions.back().targets()) {
      if (!is_on_path.contains(target)) self(self, *std::ranges::find(function.blocks, target, &Block::label));
      if (is_on_path[target]) ends.push_back(&block);
    }
    is_on_path[block.label] = false;
  };
  visit(visit, function.blocks.front());
  return ends;
}

/// Whether it has a loop that does not just count from one number to another, or calls a function that might.
bool may_not_end(const Function& function) {
  std::map<std::string, const Instruction*> definitions;
  for (const Block& block : function.blocks) {
    for (const Instruction& instruction : block.instructions) {
      if (instruction.opcode == "call" && instruction.parts.front().find("@_Z") != std::string::npos) return true;
      definitions[instruction.result] = &instruction;
    }
  }
  // The instruction that defines the first operand of `user`, if it has that opcode; otherwise null.
  const auto source = [&](const Instruction* user, std::string_view opcode) -> const Instruction* {
    const auto found = user != nullptr ? definitions.find(user->operand(0).value) : definitions.end();
    return found != definitions.end() && found->second->opcode == opcode ? found->second : nullptr;
  };
  const auto is_number = [](const std::string& value) { return integer_in({"", value}).has_value(); };
  return !std::ranges::all_of(loop_ends(function), [&](const Block* end) {
    const Instruction* test = source(&end->instructions.back(), "icmp");
    const Instruction* step = source(test, "add");
    const Instruction* counter = source(step, "phi");
    if (counter == nullptr || !is_number(test->parts[1]) || !is_number(step->parts[1])) return false;
    return std::ranges::all_of(counter->parts, [&](const std::string& edge) {
      const std::string value = split(inside(split(edge, ' ').back()), ',').front();
      return value == step->result || is_number(value);
    });
  });
}

class ProbeLifter {
 public:
  ProbeLifter(const StageKernels& kernels, const Module& module, const Function& probe)
      : module_(module), probe_(probe), marks_(kernels), constant_offsets_{{probe.parameter, 0}} {}

  LiftedStage lift() && {
    for (const Block& block : probe_.blocks) {
      body_ += fmt::format("{}:;\n", identifier(block.label));
      for (const Instruction& instruction : block.instructions) add(block, instruction);
    }
    if (!loop_ends(probe_).empty()) marks_.footprint().takes_any_values = false;
    return std::move(marks_).finish(fmt::format("{}", fmt::join(definitions_, "")), variables_ + body_, words_read_);
  }

 private:
  void add(const Block& block, const Instruction& instruction) {
    const std::string& opcode = instruction.opcode;
    if (opcode == "ret" || opcode == "unreachable") return line("return;");
    if (opcode == "br" || opcode == "switch") return branch(block, instruction);
    if (opcode == "phi") return declare(instruction.result, split(instruction.parts.front(), ' ').front());
    if (opcode == "alloca") return allocate(instruction);
    if (opcode == "getelementptr") return locate(instruction);
    if (opcode == "load" || opcode == "store") return access(instruction);
    if (opcode == "call" && add_special_call(instruction)) return;

    const Expression value = lift_expression(instruction, [this](const Operand& operand) { return name(operand); });
    assign(instruction.result, value.type, value.text);
    Footprint& footprint = marks_.footprint();
    footprint.instructions += value.cost;
    if (value.type == "double" && opcode != "select") footprint.double_instructions += value.cost;
    footprint.branches = footprint.branches || value.cost >= 10;
    if (opcode == "and") marks_.note_mask(integer_in({"", instruction.parts[1]}));
    if ((opcode == "trunc" && value.type == "i1") || (opcode == "srem" && instruction.parts[1] == "2"))
      marks_.note_mask(1);
    if (value.declaration.empty()) return;
    definitions_.insert(value.declaration);
    footprint.takes_any_values = false;
  }

  /// Marks, hints to the optimiser, and copies. False for any other call.
  bool add_special_call(const Instruction& call) {
    const std::string callee = call.callee();
    for (const char* hint : {"llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias."}) {
      if (callee.starts_with(hint)) return true;
    }
    const std::vector<Operand> arguments = call.arguments();
    const auto at = [&](int position) { return MarkValue{name(arguments[position]), integer_in(arguments[position])}; };
    if (callee == "yoke_read") {
      assign(call.result, "i64", marks_.read(at(0), {at(1), at(2), at(3)}));
    } else if (callee == "yoke_write") {
      line(marks_.write(at(0), at(1)));
    } else if (callee.starts_with("llvm.memcpy.") || callee.starts_with("llvm.memset.")) {
      note_store(call.parts.front().substr(call.parts.front().find('(', call.parts.front().find('@')) + 1));
      line(fmt::format("__builtin_{}({}, {}, {});", callee.substr(5, 6), at(0).text, at(1).text, at(2).text));
    } else {
      return false;
    }
    return true;
  }

  /// The code for a jump. It reads all of the target's phis before writing any, because one may take another's previous
  /// value.
  std::string jump(const Block& from, const std::string& target) {
    std::string reads;
    std::string writes;
    for (const Instruction& phi : std::ranges::find(probe_.blocks, target, &Block::label)->instructions) {
      if (phi.opcode != "phi") break;
      const std::string type = split(phi.parts.front(), ' ').front();
      for (const std::string& part : phi.parts) {
        const std::vector<std::string> edge = split(inside(split(part, ' ').back()), ',');
        if (split(edge[1], ' ').front() != from.label) continue;
        reads += fmt::format("{} next_{} = {}; ", cpp_type(type), identifier(phi.result),
                             name(Operand::from(type + ' ' + edge[0])));
        writes += fmt::format("{0} = next_{0}; ", identifier(phi.result));
        break;
      }
    }
    return fmt::format("{{ {}{}goto {}; }}", reads, writes, identifier(target));
  }

  void branch(const Block& block, const Instruction& instruction) {
    const std::vector<std::string> targets = instruction.targets();
    if (targets.size() == 1) return line(jump(block, targets[0]));
    const Operand tested = instruction.operand(0);
    marks_.footprint().branches = true;
    marks_.footprint().instructions += static_cast<int>(targets.size()) - 1;
    if (instruction.opcode == "br")
      return line(
          fmt::format("if ({} != 0) {} else {}", name(tested), jump(block, targets[0]), jump(block, targets[1])));
    // Each case is a type, a number and a comma, and a label in two words.
    const std::vector<std::string> cases = split(inside(instruction.parts[1]), ' ');
    for (std::size_t number = 1; number < targets.size(); ++number) {
      const std::string& value = cases.at(4 * number - 3);
      line(fmt::format("if ({} == {}) {}", name(tested), literal({tested.type, value.substr(0, value.size() - 1)}),
                       jump(block, targets[number])));
    }
    line(jump(block, targets[0]));
  }

  void allocate(const Instruction& instruction) {
    if (instruction.parts.size() > 1) throw CannotLift{"has an array whose size is known only as it runs"};
    const std::string bytes = "bytes_" + identifier(instruction.result);
    variables_ +=
        fmt::format("  Bytes<{}, {}> {};\n", module_.layout_of(split(instruction.parts[0], ' ').front()).bytes,
                    instruction.alignment, bytes);
    assign(instruction.result, "ptr", bytes + ".at");
  }

  /// The first index steps over whole objects of the type, and each later one goes into it.
  void locate(const Instruction& instruction) {
    std::string type = fmt::format("[0 x {}]", instruction.parts[0]);
    std::int64_t offset = 0;
    std::string variable_part;
    for (std::size_t part = 2; part < instruction.parts.size(); ++part) {
      const Operand index = instruction.operand(part);
      const Module::Layout layout = module_.layout_of(type);
      if (layout.element.empty()) {
        const auto& member = layout.members.at(std::stoi(index.value));
        offset += member.first;
        type = member.second;
        continue;
      }
      type = layout.element;
      const std::int64_t stride = module_.layout_of(type).bytes;
      offset += stride * integer_in(index).value_or(0);
      if (!integer_in(index))
        variable_part += fmt::format(" + s64({}) * {}", with_sign(index.type, name(index)), stride);
    }
    const Operand base = instruction.operand(1);
    if (variable_part.empty() && constant_offsets_.contains(base.value))
      constant_offsets_[instruction.result] = static_cast<int>(constant_offsets_[base.value] + offset);
    assign(instruction.result, "ptr", fmt::format("{} + {}{}", name(base), offset, variable_part));
  }

  void access(const Instruction& instruction) {
    const std::string type = split(instruction.parts[0], ' ').front();
    const std::int64_t bytes = module_.layout_of(type).bytes;
    if (!instruction.flags.empty() || instruction.alignment < bytes ||
        (integer_bits(type) != 0 && integer_bits(type) != 8 * bytes))
      throw CannotLift{"has a volatile, atomic or unaligned access"};
    // Pointers to a thread's private memory are shorter than the lifted code's, so they cannot be stored in memory.
    if (instruction.parts[0].starts_with("ptr addrspace(5)")) throw CannotLift{"keeps pointers in an array"};
    const std::string stored = integer_bits(type) != 0 ? fmt::format("u{}", 8 * bytes) : cpp_type(type);
    const Operand address = instruction.operand(1);
    if (instruction.opcode == "store") {
      note_store(instruction.parts[1]);
      return line(fmt::format("store<{}>({}, {});", stored, name(address), name(instruction.operand(0))));
    }
    const auto offset = constant_offsets_.find(address.value);
    if (offset != constant_offsets_.end() && bytes == 4) {
      words_read_.insert(offset->second);
      return assign(instruction.result, type,
                    fmt::format("as<{}>(member<u32, {}>({}))", stored, offset->second, name(address)));
    }
    if (offset == constant_offsets_.end()) marks_.footprint().takes_any_values = false;
    marks_.footprint().instructions += offset == constant_offsets_.end() ? 1 : 0;
    assign(instruction.result, type, fmt::format("load<{}>({})", stored, name(address)));
  }

  void note_store(std::string_view address) {
    if (!address.starts_with("ptr addrspace(5)")) throw CannotLift{"writes to memory of its own"};
    marks_.footprint().has_local_arrays = true;
    marks_.footprint().takes_any_values = false;
  }

  std::string name(const Operand& operand) {
    if (operand.value == probe_.parameter) return "const_cast<std::byte*>(constants)";
    if (operand.value.starts_with('%')) return identifier(operand.value);
    if (!operand.value.starts_with('@')) return literal(operand);
    const std::optional<Table> table = module_.table(operand.value);
    if (!table) throw CannotLift{fmt::format("uses the variable {}", demangle(operand.value.c_str() + 1))};
    std::vector<std::string> values;
    const int bits = integer_bits(table->type);
    const std::string type = bits != 0 ? fmt::format("u{}", bits) : cpp_type(table->type);
    for (const std::string& value : table->values)
      values.push_back(fmt::format("{}({})", type, literal({table->type, value})));
    definitions_.insert(fmt::format("alignas(16) __device__ const {} {}[] = {{{}}};\n", type, identifier(operand.value),
                                    fmt::join(values, ", ")));
    return fmt::format("(std::byte*){}", identifier(operand.value));
  }

  std::string identifier(const std::string& value) {
    return fmt::format("v{}", numbers_.try_emplace(value, numbers_.size()).first->second);
  }

  /// All variables are declared before the first label, because a goto may not jump past an initialisation.
  void declare(const std::string& value, const std::string& type) {
    variables_ += fmt::format("  {} {}{{}};\n", cpp_type(type), identifier(value));
  }
  void assign(const std::string& value, const std::string& type, const std::string& text) {
    declare(value, type);
    line(fmt::format("{} = {};", identifier(value), text));
  }
  void line(const std::string& text) { body_ += "  " + text + '\n'; }

  const Module& module_;
  const Function& probe_;
  Marks marks_;
  std::map<std::string, int> constant_offsets_;  ///< of the pointers into the probe's parameter
  std::map<std::string, std::size_t> numbers_;
  std::set<int> words_read_;
  std::set<std::string> definitions_;
  std::string variables_;
  std::string body_;
};

}  // namespace
}  // namespace llvm

LiftedStage lift_probe(const StageKernels& kernels, int architecture, bool& may_not_end) {
  const std::string processor = fmt::format("gfx{:x}", architecture);
  const char* const text = static_cast<const char*>(kernels.gpu.probe.code);
  const std::optional<llvm::Module> module = llvm::Module::for_processor(text != nullptr ? text : "", processor);
  if (!module) {
    throw CannotLift{fmt::format(
        "has no probe for {}; give its file to yoke_kernel_sources, or its object to yoke-add-probes", processor)};
  }
  const std::optional<llvm::Function> found = module->function(probe_name(kernels));
  if (!found) throw CannotLift{probe_not_found};
  may_not_end = llvm::may_not_end(*found);
  return llvm::ProbeLifter(kernels, *module, *found).lift();
}

}  // namespace yoke::detail
