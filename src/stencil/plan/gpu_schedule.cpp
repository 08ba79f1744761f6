#include <algorithm>
#include <bit>
#include <climits>
#include <optional>

#include "stencil/plan/gpu_schedule.hpp"
#include "stencil/plan/side_rules.hpp"

namespace yoke::detail {
namespace {

using Access = Pipeline::Access;
using Op = Pipeline::Op;

std::vector<Tap> with_redirects(const FieldNode& field, const Box<3>& box, std::vector<Tap> taps) {
  for (int axis = 0; axis < 3; ++axis) {
    for (Tap tap : std::vector(taps)) {
      for (const Redirect& redirect : redirects(field, box, axis, static_cast<int>(tap.offset[axis]))) {
        tap.offset[axis] = redirect.offset;
        taps.push_back(tap);
      }
    }
    sort_taps(taps);
  }
  return taps;
}

class GpuScheduler {
 public:
  GpuScheduler(const StepGraph& graph, const Group& group, const std::vector<Footprint>& footprints)
      : graph_(graph), footprints_(footprints) {
    schedule_.pipeline = unroll(graph, group, group.depth);
    schedule_.axis = streamed_axis(graph.dimensions());
  }

  GpuSchedule schedule() && {
    for (const Op& op : pipeline_.ops) add_reads(op);
    schedule_.rims = rims_of(graph_, pipeline_, [&](const Op& op, const Access& access) {
      Spread spread{};
      for (const Tap& tap : schedule_.reads[&op - pipeline_.ops.data()][&access - op.accesses.data()].redirected)
        spread = hull(spread, same_cell.shifted(tap.offset));
      return spread;
    });
    find_lags();
    for_each_read([&](int op, const Access& access, GpuSchedule::Read& read) {
      for (const Tap& tap : read.redirected)
        keep({access.version, tap.word}, schedule_.age(op, access.version, tap.offset));
    });
    for_each_read([&](int op, const Access& access, GpuSchedule::Read& read) {
      if (access.result >= 0) carry_over(op, access, read);
    });
    find_extent();
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] Form form_of(const StageNode& stage) const {
    if (is_widespread(graph_, stage)) return Form::quick;
    const int axis = schedule_.axis;
    return 2 * stage.box.extent(axis) >= graph_.grids[stage.grid].domain.size[axis] ? Form::edge : Form::careful;
  }

  void add_reads(const Op& op) {
    schedule_.forms.push_back(op.stage >= 0 ? form_of(graph_.stages[op.stage]) : Form::careful);
    std::vector<GpuSchedule::Read>& reads = schedule_.reads.emplace_back();
    for (const Access& access : op.accesses) {
      const FieldNode& field = graph_.fields[access.field];
      int& word_bytes = schedule_.word_bytes[pipeline_.versions[access.version].origin];
      if (op.stage < 0) {
        word_bytes = static_cast<int>(field.type.size);
        reads.push_back({{Tap{}}, {Tap{}}});
        continue;
      }
      const Footprint::Operand& operand = footprints_[op.stage].operands[access.position];
      word_bytes = operand.word_bytes;
      reads.push_back({operand.taps, with_redirects(field, graph_.stages[op.stage].box, operand.taps)});
    }
  }

  void for_each_read(const std::function<void(int, const Access&, GpuSchedule::Read&)>& visit) {
    for (int op = 0; op < std::ssize(pipeline_.ops); ++op) {
      for (std::size_t access = 0; access < schedule_.reads[op].size() && !schedule_.rims.ops[op].empty(); ++access)
        visit(op, pipeline_.ops[op].accesses[access], schedule_.reads[op][access]);
    }
  }

  /// The farthest slice ahead that a read needs, if it needs any.
  [[nodiscard]] std::optional<int> lead(const Access& access, const GpuSchedule::Read& read) const {
    if (access.result >= 0) return 0;
    if (read.redirected.empty()) return std::nullopt;
    const auto along = [&](const Tap& tap) { return static_cast<int>(tap.offset[schedule_.axis]); };
    return along(std::ranges::max(read.redirected, {}, along));
  }

  /// Ops run as early as they can, and fields are loaded as late as they can.
  void find_lags() {
    std::vector<int>& versions = schedule_.version_lags;
    versions.resize(pipeline_.versions.size());
    for (std::size_t op = 0; op < pipeline_.ops.size(); ++op) {
      const std::vector<Access>& accesses = pipeline_.ops[op].accesses;
      std::optional<int> lag;
      for (std::size_t access = 0; access < accesses.size(); ++access) {
        if (const auto ahead = lead(accesses[access], schedule_.reads[op][access]))
          lag = std::max(lag.value_or(INT_MIN), versions[accesses[access].version] + *ahead);
      }
      schedule_.op_lags.push_back(lag.value_or(0));
      for (const Access& access : accesses) {
        if (access.result >= 0) versions[access.result] = schedule_.op_lags.back();
      }
    }
    std::fill_n(versions.begin(), graph_.fields.size(), INT_MAX);
    for_each_read([&](int op, const Access& access, GpuSchedule::Read& read) {
      if (const auto ahead = lead(access, read))
        versions[access.version] = std::min(versions[access.version], schedule_.op_lags[op] - *ahead);
    });
  }

  void keep(const GpuSchedule::Channel& channel, int age) {
    int& history = schedule_.history[channel];
    history = std::max(history, age);
    if (pipeline_.versions[channel.first].writer < 0) schedule_.loaded.insert(channel.first);
  }

  /// Makes the old value of a written field available, for the cells that the op does not write.
  void carry_over(int op, const Access& access, GpuSchedule::Read& read) {
    const int age = schedule_.age(op, access.version, {});
    const bool is_computed = pipeline_.versions[access.version].writer >= 0;
    bool is_at_hand = is_computed || schedule_.loaded.contains(access.version);
    for (int word = 0; word < schedule_.words(graph_, access.version) && age > 0; ++word) {
      const auto kept = schedule_.history.find({access.version, word});
      is_at_hand = is_at_hand && kept != schedule_.history.end() && kept->second >= age;
    }
    read.reloads =
        !is_at_hand && schedule_.forms[op] == Form::quick && read.taps.empty() && covers_earlier_writes(op, access);
    for (int word = 0; word < schedule_.words(graph_, access.version) && !read.reloads; ++word)
      keep({access.version, word}, age);
  }

  [[nodiscard]] bool covers_earlier_writes(int op, const Access& access) const {
    const Box<3>& box = graph_.stages[pipeline_.ops[op].stage].box;
    return std::ranges::all_of(pipeline_.versions, [&](const Pipeline::Version& earlier) {
      if (earlier.origin != pipeline_.versions[access.version].origin || earlier.writer < 0 || earlier.writer >= op)
        return true;
      const int stage = pipeline_.ops[earlier.writer].stage;
      return box.contains(stage >= 0 ? graph_.stages[stage].box
                                     : graph_.fields[access.field].domain.cells_and_ghosts());
    });
  }

  void find_extent() {
    int first = INT_MAX;
    int last = INT_MIN;
    const auto cover = [&](const Spread& rim, int lag) {
      if (rim.empty()) return;
      schedule_.rim = hull(schedule_.rim, rim);
      first = std::min(first, static_cast<int>(rim.begin[schedule_.axis]) + lag);
      last = std::max(last, static_cast<int>(rim.end[schedule_.axis]) - 1 + lag);
    };
    schedule_.rim = same_cell;
    for (const int origin : schedule_.loaded) cover(schedule_.rims.versions[origin], schedule_.version_lags[origin]);
    for (std::size_t op = 0; op < pipeline_.ops.size(); ++op) cover(schedule_.rims.ops[op], schedule_.op_lags[op]);
    if (first > last) return;
    schedule_.iterations_before = -first;
    schedule_.iterations_after = last;
  }

  const StepGraph& graph_;
  const std::vector<Footprint>& footprints_;
  GpuSchedule schedule_;
  const Pipeline& pipeline_ = schedule_.pipeline;
};

}  // namespace

int GpuSchedule::words(const StepGraph& graph, int version) const {
  const int origin = pipeline.versions[version].origin;
  return static_cast<int>(graph.fields[origin].type.size) / word_bytes.at(origin);
}

int GpuSchedule::held_bytes(int version) const { return std::max(word_bytes.at(pipeline.versions[version].origin), 4); }

GpuSchedule schedule_on_gpu(const StepGraph& graph, const Group& group, const std::vector<Footprint>& footprints) {
  return GpuScheduler(graph, group, footprints).schedule();
}

std::vector<int> scratch_fields(const StepGraph& graph, const Group& group, const GpuSchedule& schedule) {
  std::vector<int> scratch;
  for (const auto& [origin, last] : schedule.pipeline.results) {
    const int last_stage = schedule.pipeline.ops[schedule.pipeline.versions[last].writer].stage;
    const auto forbids = [&, field = origin](const Node& node) {
      if (std::ranges::count(graph.fields_of({node}), field) == 0) return false;
      const auto* stage = std::get_if<node::Stage>(&node);
      return stage == nullptr || (std::ranges::count(graph.written_by(node), field) > 0 &&
                                  graph.stages[stage->stage].box != graph.stages[last_stage].box);
    };
    if (last_stage >= 0 && !schedule.loaded.contains(origin) && std::ranges::none_of(group.nodes, forbids))
      scratch.push_back(origin);
  }
  return scratch;
}

bool is_staged(const FieldNode& field) { return field.type.size > 16 || !std::has_single_bit(field.type.size); }

std::map<int, RowExchange> plan_row_exchanges(const GpuSchedule& schedule, const GpuShape& shape, Form form) {
  std::map<int, RowExchange> exchanges;
  for (int op = 0; op < std::ssize(schedule.reads); ++op) {
    if (schedule.rims.ops[op].empty() || form < schedule.forms[op]) continue;
    std::vector<RowExchange::Row> rows;
    int latest_writer = -1;  // the last op that writes one of those rows in this iteration
    for (std::size_t access = 0; access < schedule.reads[op].size(); ++access) {
      const int version = schedule.pipeline.ops[op].accesses[access].version;
      const GpuSchedule::Read& read = schedule.reads[op][access];
      for (const Tap& tap : form == Form::quick ? read.taps : read.redirected) {
        const int age = schedule.age(op, version, tap.offset);
        const auto shift = static_cast<int>(tap.offset[schedule.row_axis()]);
        if (shift != 0 && age == 0) latest_writer = std::max(latest_writer, schedule.pipeline.versions[version].writer);
        for (int row = shift; row < shift + shape.rows; ++row) {
          if (row < 0 || row >= shape.rows)
            rows.push_back({{version, tap.word}, age, (row % shape.rows + shape.rows) % shape.rows});
        }
      }
    }
    if (rows.empty()) continue;
    RowExchange& exchange =
        exchanges.empty() || latest_writer >= exchanges.rbegin()->first ? exchanges[op] : exchanges.rbegin()->second;
    for (const RowExchange::Row& row : rows) {
      if (exchange.offsets.emplace(row, exchange.bytes).second)
        exchange.bytes += shape.threads() * shape.width * schedule.held_bytes(row.channel.first);
    }
  }
  return exchanges;
}

SharedLayout lay_out_shared(const StepGraph& graph, const GpuSchedule& schedule, const GpuShape& shape) {
  SharedLayout layout;
  for (const Form form : {Form::quick, Form::edge, Form::careful}) {
    for (const auto& [op, exchange] : plan_row_exchanges(schedule, shape, form))
      layout.bank_bytes = std::max(layout.bank_bytes, exchange.bytes);
  }
  layout.bytes = 2 * layout.bank_bytes;
  const auto lane_bytes = [&](int origin) { return shape.width * static_cast<int>(graph.fields[origin].type.size); };
  const int threads = shape.threads();
  for (const int origin : schedule.loaded) {
    // An asynchronous copy to shared memory moves at least four bytes.
    if (!is_staged(graph.fields[origin]) && (shape.lookahead == 0 || lane_bytes(origin) < 4)) continue;
    layout.inputs[origin] = layout.bytes + layout.slot_bytes;
    layout.slot_bytes += shape.rows * threads * lane_bytes(origin);
  }
  layout.slots = std::max(shape.lookahead, 1);
  layout.output = layout.bytes += layout.slots * layout.slot_bytes;
  for (const auto& [origin, last] : schedule.pipeline.results) {
    if (is_staged(graph.fields[origin]))
      layout.bytes = std::max(layout.bytes, layout.output + threads * lane_bytes(origin));
  }
  return layout;
}

Box<3> owned_in_block(const StepGraph& graph, const GpuSchedule& schedule, const GpuShape& shape) {
  const std::int64_t pitch_unit = std::max(shape.width, 4);  // a staged field's rows are copied in vectors
  const bool stages = std::ranges::any_of(schedule.word_bytes,
                                          [&](const auto& origin) { return is_staged(graph.fields[origin.first]); });
  const std::int64_t left = round_up<std::int64_t>(-schedule.rim.begin[2], stages ? pitch_unit : shape.width);
  const std::int64_t room = shape.lanes * shape.width - left - (schedule.rim.end[2] - 1);
  const int rows = schedule.row_axis();
  const std::int64_t own_rows = std::int64_t{shape.warps} * shape.rows - (schedule.rim.extent(rows) - 1);
  const std::int64_t odd_row = shape.knows_parity && shape.warps > 1 ? own_rows % 2 : 0;
  return same_cell.with(2, left, left + room / pitch_unit * pitch_unit)
      .with(rows, -schedule.rim.begin[rows], own_rows - odd_row - schedule.rim.begin[rows]);
}

}  // namespace yoke::detail
