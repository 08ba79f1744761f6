#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "stencil/compile/iteration_source.hpp"
#include "stencil/plan/side_rules.hpp"

namespace yoke::detail {
namespace {

using Access = Pipeline::Access;
using Channel = GpuSchedule::Channel;
using fmt::format;

/// One of a thread's cells, or with an offset added, one near them.
struct Place {
  int row;
  int cell;
};

/// Splits an index relative to this thread into an index within a thread, and the distance to that thread.
std::pair<int, int> own_and_threads(int index, int count) {
  const int own = (index % count + count) % count;
  return {own, (index - own) / count};
}

std::string number_type(ElementType type) {
  return format("{}{}", type.kind == ElementType::Kind::floating ? 'f' : 'u', 8 * type.size);
}

std::string_view name_of(Form form) {
  return form == Form::quick ? "Form::quick" : form == Form::edge ? "Form::edge" : "Form::careful";
}

class IterationWriter {
 public:
  IterationWriter(const KernelDesign& design, Form form)
      : design_(design),
        graph_(design.graph),
        schedule_(design.schedule),
        shape_(design.shape),
        form_(form),
        exchanges_(plan_row_exchanges(schedule_, shape_, form)) {
    for (int cell = 0; cell < shape_.rows * shape_.width; ++cell)
      places_.push_back({cell / shape_.width, cell % shape_.width});
  }

  std::string write() && {
    take_loads();
    if (graph_.dimensions() > 1)
      text_ += design_.loads_to_ring(design_.shared.slots, form_) + design_.loads_to_registers(1, form_);
    for (op_ = 0; op_ < std::ssize(schedule_.reads); ++op_) {
      if (!schedule_.rims.ops[op_].empty()) write_op();
    }
    for (const auto& [channel, history] : schedule_.history) {
      if (history > 0) line("grow_older({});", channel_name(channel));
    }
    return std::move(text_);
  }

 private:
  template <class... Values>
  void line(fmt::format_string<Values...> pattern, Values&&... values) {
    text_ += "    " + format(pattern, std::forward<Values>(values)...) + '\n';
  }

  /// A variable with this value. Equal expressions share one, which the compiler would not see for shuffles.
  std::string defined(const std::string& expression) {
    const auto [entry, is_new] = definitions_.try_emplace(expression, format("e{}", definitions_.size()));
    if (is_new) line("const auto {} = {};", entry->second, expression);
    return entry->second;
  }

  [[nodiscard]] bool is_quick() const { return form_ == Form::quick; }
  [[nodiscard]] const Pipeline::Op& op() const { return schedule_.pipeline.ops[op_]; }
  [[nodiscard]] std::string node() const { return format("args.nodes[{}]", op().node); }
  [[nodiscard]] std::string slice() const { return format("t - {}", schedule_.op_lags[op_]); }
  [[nodiscard]] int origin_of(int version) const { return schedule_.pipeline.versions[version].origin; }
  [[nodiscard]] int slot_of(int version) const { return design_.slots.fields.at(origin_of(version)); }
  [[nodiscard]] int words_of(int version) const { return schedule_.words(graph_, version); }
  [[nodiscard]] int bits_of(int version) const { return 8 * schedule_.word_bytes.at(origin_of(version)); }
  /// The kernel's axes are the streamed one, rows and cells.
  [[nodiscard]] int kernel_axis(int axis) const { return axis == 2 ? 2 : axis == schedule_.axis ? 0 : 1; }

  static std::string variable_for(const Channel& channel, int age, Place place) {
    return format("{}[{}][{}][{}]", channel_name(channel), age, place.row, place.cell);
  }

  [[nodiscard]] std::string index(int axis, Place place) const {
    std::string value = axis == 2                ? format("at.x<{}>({})", name_of(form_), place.cell)
                        : axis == schedule_.axis ? format("at.z({})", slice())
                                                 : format("at.y({})", place.row);
    if (!shape_.knows_parity || form_ == Form::careful) return value;
    const std::string from_even = axis == schedule_.axis ? format("copy - {}", schedule_.op_lags[op_])
                                                         : std::to_string(axis == 2 ? place.cell : place.row);
    return format("(({} & ~1) | (({}) & 1))", value, from_even);
  }

  void take_loads() {
    const auto staged = [&](int origin) { return is_staged(graph_.fields[origin]); };
    const std::map<int, int>& ring = design_.shared.inputs;
    if (!ring.empty()) line("finish_copies<{}>();", design_.shared.slots - 1);
    if (std::ranges::any_of(schedule_.loaded, staged)) line("sync_lanes();");
    for (const auto& [channel, history] : schedule_.history) {
      const int origin = channel.first;
      for (const Place place : schedule_.loaded.contains(origin) ? places_ : std::vector<Place>{}) {
        const std::string lane =
            ring.contains(origin) ? defined(format("at.take_load{}<{}>(slot + {}, {})", staged(origin) ? "_staged" : "",
                                                   design_.lane_type(origin), ring.at(origin), place.row))
                                  : format("ahead{}[{}]", origin, place.row);
        line("{} = {}.at[{}];", variable_for(channel, 0, place), lane, place.cell * words_of(origin) + channel.second);
      }
    }
    if (std::ranges::any_of(schedule_.loaded, staged)) line("sync_lanes();");
  }

  void write_op() {
    line("// turn {}, node {}", op().turn, op().node);
    if (const auto exchange = exchanges_.find(op_); exchange != exchanges_.end()) publish(exchange->second);
    for (std::size_t access = 0; access < op().accesses.size(); ++access) start_from_old_values(access);
    if (op().stage >= 0 && form_ >= schedule_.forms[op_]) call_stage();
    if (op().points >= 0 && form_ == Form::careful) visit_points();
    for (const Access& access : op().accesses) {
      if (access.result >= 0 && schedule_.pipeline.results.at(origin_of(access.result)) == access.result)
        store(access.result);
    }
  }

  [[nodiscard]] std::string row_type(const Channel& channel) const {
    return format("Lane<u{}, {}>", 8 * schedule_.held_bytes(channel.first), shape_.width);
  }

  void publish(const RowExchange& exchange) {
    exchange_ = &exchange;
    line("const int bank{} = bank = {} - bank;", op_, design_.shared.bank_bytes);
    bank_ = format("bank{}", op_);
    for (const auto& [row, offset] : exchange.offsets)
      line("at.publish({} + {}, {}[{}][{}]);", bank_, offset, channel_name(row.channel), row.age, row.row);
    line("__syncthreads();");
  }

  /// The word at a place that may be another thread's.
  std::string word_at(const Channel& channel, int age, Place place) {  // NOLINT(misc-no-recursion): only once
    if (const auto [cell, lanes] = own_and_threads(place.cell, shape_.width); lanes != 0)
      return defined(format("Thread::from_lane<{}>({})", lanes, word_at(channel, age, {place.row, cell})));
    const auto [row, warps] = own_and_threads(place.row, shape_.rows);
    if (warps == 0) return variable_for(channel, age, place);
    const int offset = exchange_->offsets.at({channel, age, row});
    return format("{}.at[{}]",
                  defined(format("at.from_warp<{}>({}, {} + {})", row_type(channel), warps, bank_, offset)),
                  place.cell);
  }

  /// The expression for what a tap reads, with the boundary rules of the axes up to `last_axis` applied.
  // NOLINTNEXTLINE(misc-no-recursion): once for each axis
  std::string tapped(const Access& access, Tap tap, Place place, int last_axis) {
    if (last_axis < 0) {
      const Place from{place.row + static_cast<int>(tap.offset[schedule_.row_axis()]),
                       place.cell + static_cast<int>(tap.offset[2])};
      return word_at({access.version, tap.word}, schedule_.age(op_, access.version, tap.offset), from);
    }
    const FieldNode& field = graph_.fields[access.field];
    const auto offset = static_cast<int>(tap.offset[last_axis]);
    std::string value = tapped(access, tap, place, last_axis - 1);
    if (last_axis == schedule_.axis && form_ == Form::edge) return value;
    for (const Redirect& redirect : redirects(field, graph_.stages[op().stage].box, last_axis, offset)) {
      const AnySide& side = redirect.high ? field.sides[last_axis].high : field.sides[last_axis].low;
      std::uint64_t constant = 0;
      const int word_bytes = bits_of(access.version) / 8;
      std::memcpy(&constant, side_constant(field, side).data() + std::ptrdiff_t{tap.word} * word_bytes, word_bytes);
      tap.offset[last_axis] = redirect.offset;
      std::string ruled =
          side.kind == SideRule::Kind::fixed ? format("{:#x}", constant) : tapped(access, tap, place, last_axis - 1);
      if (side.kind == SideRule::Kind::odd_mirror)
        ruled = format("bits(as<{0}>({1:#x}) - as<{0}>({2}))", number_type(field.number), constant, ruled);
      const std::string beyond = redirect.high ? format("args.size[{}] + {}", kernel_axis(last_axis),
                                                        field.extra[last_axis] - 1 + redirect.distance - offset)
                                               : format("{}", -redirect.distance - offset);
      value = defined(format("{} == {} ? u{}({}) : {}", index(last_axis, place), beyond,
                             8 * schedule_.held_bytes(access.version), ruled, value));
    }
    return value;
  }

  void start_from_old_values(std::size_t number) {
    const Access& access = op().accesses[number];
    const bool is_overwritten = is_quick() && schedule_.forms[op_] == Form::quick && footprint().takes_any_values;
    if (access.result < 0 || is_overwritten) return;
    for (int word = 0; word < words_of(access.version); ++word) {
      if (schedule_.reads[op_][number].reloads) {
        // Otherwise cells that nothing sets would carry over from the last slice, and stay live in registers.
        line("clear_slice({}[0]);", channel_name({access.result, word}));
        continue;
      }
      line("copy_slice({}[0], {}[{}]);", channel_name({access.result, word}), channel_name({access.version, word}),
           schedule_.age(op_, access.version, {}));
    }
  }

  [[nodiscard]] const Footprint& footprint() const { return design_.footprints[op().stage]; }

  std::string input(int position, const Tap& tap, Place place) {
    const StageNode& stage = graph_.stages[op().stage];
    const OperandInfo& operand = stage.operands[position];
    if (is_field(operand.role))
      return tapped(*std::ranges::find(op().accesses, position, &Access::position), tap, place, is_quick() ? -1 : 2);
    if (operand.role == Role::step)
      return design_.group.counts_steps ? format("args.step + {}", op().turn) : "args.step";
    if (operand.role == Role::index) {
      // An index that cannot be negative is cheaper to divide.
      const int axis = 3 - graph_.dimensions() + tap.word;
      return format("{}({})", stage.box.begin[axis] >= 0 ? "u32" : "s64", index(axis, place));
    }
    const std::string values = format("args.inputs[{}]", design_.slots.inputs.at({op().stage, position}));
    if (operand.role == Role::scalar) return defined(format("read_only(static_cast<const u64*>({}))", values));
    const int axis = 3 - graph_.dimensions() + operand.axis;
    const int word_bytes = footprint().operands[position].word_bytes;
    return defined(format("at.profile<u{}>({}, {}, {}.box[{}], {}, {})", 8 * word_bytes, values, index(axis, place),
                          node(), kernel_axis(axis), operand.bytes / word_bytes, tap.word));
  }

  /// The condition for calling the functor on a cell. Empty means always.
  std::string guard(Place place) {
    std::vector<std::string> tests;
    if (form_ == Form::careful || (form_ == Form::edge && !fills_its_fields())) {
      const int same = design_.box_node(op().node);
      const std::string cells =
          form_ == Form::edge
              ? format("in_box{}", same)
              : defined(format("at.is_on(args.nodes[{0}], {1}, {2}) ? in_box{0} : 0U", same, op().turn, slice()));
      tests.push_back(format("({} & {}U) != 0", cells, 1U << (place.row * shape_.width + place.cell)));
    }
    const Spread& rim = schedule_.rims.ops[op_];
    const auto range = [&](int axis) { return format("{{{}, {}}}", rim.begin[axis], rim.end[axis]); };
    if (!footprint().takes_any_values) {
      tests.push_back(format("at.needs({}, {}, {}, {}, {}, {})", slice(), place.row, place.cell, range(schedule_.axis),
                             range(schedule_.row_axis()), range(2)));
    }
    return format("{}", fmt::join(tests, " && "));
  }

  /// Calls the stage on each of the thread's cells. A reduction keeps their terms only if the tile owns the cells,
  /// which the quick form decides once for each row.
  void call_stage() {
    const Operands& operands = graph_.stages[op().stage].operands;
    for (const Place place : places_) {
      std::vector<std::string> arguments{format("args.constants + {}", design_.slots.constants.at(op().stage))};
      for (int position = 0; position < operands.size; ++position) {
        for (const Tap& tap : footprint().operands[position].taps) arguments.push_back(input(position, tap, place));
      }
      std::string keeps;
      for (int position = 0; position < operands.size; ++position) {
        if (operands[position].role == Role::reduction) {
          const std::string tally = tally_name(op_, position);
          arguments.push_back(format("{}_{}_{}", tally, place.row, is_quick() ? 0 : place.cell));
          if (!is_quick() || place.cell == 0) line("Tally {} = {};", arguments.back(), tally);
          keeps += format("{0} = select(at.owns({1}, {2}, {3}), {4}, {0}); ", tally, slice(), place.row, place.cell,
                          arguments.back());
        }
        if (!is_written(operands[position].role)) continue;
        const int result = std::ranges::find(op().accesses, position, &Access::position)->result;
        for (int word = 0; word < words_of(result); ++word) arguments.push_back(variable_for({result, word}, 0, place));
      }
      const std::string call = format("u32 stray = 0; stage{}::call({}, stray); if (stray != 0) *{}.stray = stray;",
                                      op().node, fmt::join(arguments, ", "), node());
      const std::string when = guard(place);
      const std::string otherwise = is_quick() || when.empty() ? "" : reloads(place);
      line("if ({}) {{ {} }} else {{ {}}}", when.empty() ? "true" : when, call, otherwise);
      if (!keeps.empty() && (!is_quick() || place.cell + 1 == shape_.width)) line("{}", keeps);
    }
  }

  std::string reloads(Place place) {
    std::string text;
    for (std::size_t number = 0; number < op().accesses.size(); ++number) {
      const int result = op().accesses[number].result;
      if (!schedule_.reads[op_][number].reloads || !is_seen_outside_box(result)) continue;
      const std::string row = defined(format("at.source<u{}>({}, {}, {}, {})", bits_of(result), slot_of(result),
                                             slice(), place.row, words_of(result)));
      for (int word = 0; word < words_of(result); ++word)
        text +=
            format("{} = {}[{}]; ", variable_for({result, word}, 0, place), row, place.cell * words_of(result) + word);
    }
    return text;
  }

  /// Whether the cells of a version that this op leaves alone are stored, or matter to a later op.
  [[nodiscard]] bool is_seen_outside_box(int version) const {
    for (std::size_t later = op_ + 1; later < schedule_.reads.size(); ++later) {
      const Pipeline::Op& reader = schedule_.pipeline.ops[later];
      for (std::size_t access = 0; access < reader.accesses.size(); ++access) {
        const GpuSchedule::Read& read = schedule_.reads[later][access];
        if (reader.accesses[access].version != version || read.reloads) continue;
        const auto is_centre = [](const Tap& tap) { return tap.offset == Index<3>{}; };
        if (reader.stage < 0 || reader.accesses[access].result >= 0 || !std::ranges::all_of(read.taps, is_centre) ||
            !graph_.stages[op().stage].box.contains(graph_.stages[reader.stage].box))
          return true;
      }
    }
    return schedule_.pipeline.results.at(origin_of(version)) == version;
  }

  /// Whether the edge form may call the stage outside its box: the written fields have no cells there, and the extra
  /// calls have no other effect.
  [[nodiscard]] bool fills_its_fields() const {
    const StageNode& stage = graph_.stages[op().stage];
    return !stage.operands.sees_index() && stage.fed().empty() && footprint().takes_any_values &&
           std::ranges::all_of(stage.written(), [&](int field) {
             const Box<3> cells = graph_.fields[field].domain.cells_and_ghosts();
             return stage.box.contains(
                 cells.with(schedule_.axis, stage.box.begin[schedule_.axis], stage.box.end[schedule_.axis]));
           });
  }

  void visit_points() {
    const Access& access = op().accesses.front();
    const std::string type = number_type(graph_.fields[access.field].type);
    line("for (; moment == (t - at.iterations().begin) * {} + {}; moment = (++visit)->moment) {{",
         schedule_.reads.size(), op_);
    line("  if (visit->thread != threadIdx.x || {} < args.skipped_turns) continue;", op().turn);
    line("  {0}& value = static_cast<{0}*>({1}.values)[({2} - args.skipped_turns) * {1}.items + visit->point];", type,
         node(), op().turn);
    line("  {} cell = 0;", type);
    const int version = access.result >= 0 ? access.result : access.version;
    const auto each = [&](std::string_view pattern) {
      for (const Place place : places_) {
        const std::string word = variable_for({version, 0}, schedule_.age(op_, version, {}), place);
        line("  {}", format(fmt::runtime(pattern), place.row * shape_.width + place.cell, word, type));
      }
    };
    each("cell = visit->cell == {0} ? as<{2}>({1}) : cell;");
    line("  {}", access.result >= 0 ? "cell += value;" : "value = cell;");
    if (access.result >= 0) each("{1} = visit->cell == {0} ? bits(cell) : {1};");
    line("}}");
  }

  void store(int version) {
    const bool staged = is_staged(graph_.fields[origin_of(version)]);
    for (int row = 0; row < shape_.rows; ++row) {
      std::vector<std::string> words;
      words.reserve(shape_.width * words_of(version));
      for (int word = 0; word < shape_.width * words_of(version); ++word)
        words.push_back(format("u{}({})", bits_of(version),
                               variable_for({version, word % words_of(version)}, 0, {row, word / words_of(version)})));
      line("at.store{}<{}>({}, {}, {}, {}{{{}}}{});", staged ? "_staged" : "", name_of(form_), slot_of(version),
           slice(), row, design_.lane_type(origin_of(version)), fmt::join(words, ", "),
           staged ? format(", {}", design_.shared.output) : "");
    }
  }

  const KernelDesign& design_;
  const StepGraph& graph_;
  const GpuSchedule& schedule_;
  const GpuShape& shape_;
  Form form_;
  std::map<int, RowExchange> exchanges_;
  std::vector<Place> places_;
  int op_ = 0;
  const RowExchange* exchange_ = nullptr;  ///< the latest exchange
  std::string bank_;                       ///< the variable that holds its bank's offset
  std::map<std::string, std::string> definitions_;
  std::string text_;
};

}  // namespace

std::string KernelDesign::lane_type(int origin) const {
  return format("Lane<u{}, {}>", 8 * schedule.word_bytes.at(origin), shape.width * schedule.words(graph, origin));
}

int KernelDesign::box_node(int node) const {
  const auto has_same_box = [&](const Node& other) {
    const auto* stage = std::get_if<node::Stage>(&other);
    return stage != nullptr &&
           graph.stages[stage->stage].box == graph.stages[std::get<node::Stage>(group.nodes[node]).stage].box;
  };
  return static_cast<int>(std::ranges::find_if(group.nodes, has_same_box) - group.nodes.begin());
}

std::string KernelDesign::loads_to_ring(int ahead, Form form) const {
  std::string text;
  for (const auto& [origin, offset] : shared.inputs) {
    text += format("    at.start_load{}<{}, {}>({}, t + {}, slot + {});\n",
                   is_staged(graph.fields[origin]) ? "_staged" : "", name_of(form), lane_type(origin),
                   slots.fields.at(origin), ahead - schedule.version_lags[origin], offset);
  }
  if (text.empty()) return text;
  return text + format("    commit_copies();\n    slot = slot == {} ? 0 : slot + {};\n",
                       (shared.slots - 1) * shared.slot_bytes, shared.slot_bytes);
}

std::string KernelDesign::loads_to_registers(int ahead, Form form) const {
  std::string text;
  for (const int origin : schedule.loaded) {
    for (int row = 0; row < shape.rows && !shared.inputs.contains(origin); ++row) {
      text += format("    ahead{0}[{1}] = at.load<{2}, {3}>({4}, t + {5}, {1});\n", origin, row, name_of(form),
                     lane_type(origin), slots.fields.at(origin), ahead - schedule.version_lags[origin]);
    }
  }
  return text;
}

std::string channel_name(const Channel& channel) { return format("v{}_{}", channel.first, channel.second); }

std::string tally_name(int op, int position) { return format("tally{}_{}", op, position); }

std::string iteration_source(const KernelDesign& design, Form form) { return IterationWriter(design, form).write(); }

}  // namespace yoke::detail
