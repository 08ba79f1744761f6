#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <yoke/stencil/detail/device/probe_operands.hpp>

#include "stencil/compile/marks.hpp"

namespace yoke::detail {
namespace {

constexpr std::array<std::string_view, tally_members> tally_names{"narrow", "wide", "magnitude"};

std::string input_name(int operand, const Tap& tap) {
  const Index<3> shifted = tap.offset + Index<3>{max_radius, max_radius, max_radius};
  return fmt::format("in{}_{}_{}_{}_{}", operand, tap.word, shifted[0], shifted[1], shifted[2]);
}

struct Mark {
  int operand;
  int word;
  int member;  ///< of a reduction's Tally, or -1
};

Mark mark_of(const MarkValue& name) {
  if (!name.number) throw CannotLift{"chooses among its parameters as it runs"};
  const auto operand = static_cast<int>((*name.number - first_mark) / max_probed_words);
  const int tally = operand - probed_tally(0, 0);
  if (tally >= 0) return {tally / tally_members, 0, tally % tally_members};
  return {operand, static_cast<int>(*name.number % max_probed_words), -1};
}

}  // namespace

Marks::Marks(const StageKernels& kernels) : operands_(kernels.operands) {
  for (int position = 0; position < operands_.size; ++position)
    footprint_.operands.push_back({kernels.gpu.probe.word_bytes.at(position)});
  footprint_.constant_bytes =
      round_up(operands_.parameter_offset(), 16) + round_up(kernels.gpu.probe.functor_bytes, 16);
}

std::string Marks::read(const MarkValue& name, const std::array<MarkValue, 3>& offsets) {
  const auto [operand, word, member] = mark_of(name);
  if (member >= 0) return fmt::format("bits(tally{}.{})", operand, tally_names.at(member));
  const Shape& shape = operands_[operand].shape;
  std::vector<std::pair<Tap, std::string>> choices{{{word}, "true"}};
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<std::int64_t> known = offsets[axis].number;
    const int first = known ? static_cast<int>(*known) : shape.low[axis];
    for (const auto& [tap, condition] : std::exchange(choices, {})) {
      for (int offset = first; offset <= (known ? first : shape.high[axis]); ++offset) {
        choices
            .emplace_back(tap,
                          known ? condition : fmt::format("{} && s32({}) == {}", condition, offsets[axis].text, offset))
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
  return chosen.empty() ? "0" : chosen;
}

std::string Marks::write(const MarkValue& name, const MarkValue& word) {
  const Mark mark = mark_of(name);
  if (mark.member >= 0) {
    return fmt::format("tally{}.{} = as<f{}>({});", mark.operand, tally_names.at(mark.member),
                       mark.member == 0 ? 32 : 64, word.text);
  }
  if (mark.operand != probed_stray) return fmt::format("out{}_{} = {};", mark.operand, mark.word, word.text);
  footprint_.takes_any_values = footprint_.takes_any_values && word.number == 0;
  return fmt::format("stray = {};", word.text);
}

void Marks::note_mask(std::optional<std::int64_t> mask) {
  const auto low_bits = static_cast<std::int32_t>(mask.value_or(0));
  footprint_.tests_parity = footprint_.tests_parity || (operands_.sees_index() && (low_bits == 1 || low_bits == -2));
}

LiftedStage Marks::finish(const std::string& definitions, const std::string& body, std::set<int> words_read) && {
  std::string source = fmt::format("{}__device__ __forceinline__ void call({}) {{\n{}}}\n", definitions,
                                   fmt::join(parameters(), ", "), body);
  return {std::move(footprint_), std::move(source), std::move(words_read)};
}

std::vector<std::string> Marks::parameters() {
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

std::string probe_name(const StageKernels& kernels) {
  constexpr std::string_view tag_template = "N4yoke6detail8ProbeTagI";
  const std::type_info* tag = kernels.gpu.probe.tag;
  return fmt::format("_ZN4yoke6detail5probeI{}", tag != nullptr ? tag->name() + tag_template.size() : "");
}

}  // namespace yoke::detail
