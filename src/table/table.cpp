#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include <fmt/core.h>

#include <yoke/collective/multisplit.hpp>

#include "comm/require_memory.hpp"
#include "table/arguments.hpp"
#include "table/list_kernels.hpp"
#include "table/state.hpp"

namespace yoke::detail::table {
namespace {

constexpr Column count_like{.bytes = sizeof(std::uint64_t)};

unsigned word_bytes_of(const Schema& schema) {
  return schema.kind == Kind::multimap ? count_like.bytes : std::max(schema.key.size, schema.value.size);
}

Items items_like(const Schema& schema) {
  const Column value{.bytes = static_cast<std::uint8_t>(schema.value.size),
                     .high = schema.value.size < word_bytes_of(schema)};
  return {{.bytes = static_cast<std::uint8_t>(schema.key.size)}, schema.kind == Kind::set ? Column{} : value};
}

std::size_t batch_items_of(const Team& team, const Schema& schema, const TableOptions& options) {
  if (team.size() > MultisplitScratch::max_ways) {
    throw InputError(fmt::format("a table spans at most {} devices, not {}", MultisplitScratch::max_ways, team.size()));
  }
  const DeviceInfo& device = team.local_devices().front().info();
  if (!device.runs_host_code && !device.runs_warp_kernels) {
    throw Unavailable(fmt::format("hash tables have no kernels for {}; choose cuda or cpu devices", device.backend));
  }
  if (options.batch_items > 0) return std::min<std::size_t>(options.batch_items, std::size_t{1} << 30);
  // A GPU builds fastest from batches as large as its table; a CPU gains nothing from them.
  const std::size_t most = std::size_t{1} << (device.runs_host_code ? 22 : 27);
  return std::clamp<std::size_t>(device.memory_bytes / device.partitions / (64 * word_bytes_of(schema)), 1, most);
}

Op op_of(std::optional<Combine> combine, bool is_signed) {
  if (!combine) return Op::keep;
  if (combine == Combine::sum) return is_signed ? Op::signed_sum : Op::sum;
  if (combine == Combine::min) return is_signed ? Op::signed_min : Op::min;
  return is_signed ? Op::signed_max : Op::max;
}

/// Scans each log once, however many batches there were. On entry `erased` counts keys, and on return pairs.
void drop_erased_pairs(std::vector<Part>& parts, std::vector<std::size_t>& erased) {
  std::vector<std::future<void>> passes;
  for (std::size_t local = 0; local < parts.size(); ++local) {
    if (erased[local] == 0) continue;
    passes.push_back(std::async(std::launch::async, [&part = parts[local], &gone = erased[local]] {
      gone = part.lists->drop_erased(part.shard);
    }));
  }
  for (std::future<void>& pass : passes) pass.get();
}

}  // namespace

Table::State::State(Team devices, const Schema& types, const TableOptions& options)
    : team(std::move(devices)),
      schema(types),
      lists_not_stored(options.list_not_stored || !options.grow),
      wraps_sums(options.wrap_sums),
      like(items_like(types)),
      pipeline(team, batch_items_of(team, types, options)) {
  processes().agree([&] {
    for (const Device& device : team.local_devices()) {
      const Stream stream(device);
      parts.push_back({stream, Shard(stream, word_bytes_of(schema), options)});
      if (schema.kind == Kind::multimap) parts.back().lists.emplace(stream, like);
    }
  });
}

std::size_t Table::State::sum_over_ranks(std::size_t mine) const {
  const std::vector<std::size_t> all = processes().all_gather_values<std::size_t>({&mine, 1});
  return std::reduce(all.begin(), all.end());
}

std::size_t Table::State::total(std::string_view call, const std::function<std::size_t(Part&)>& term) {
  std::size_t sum = 0;
  processes().collectively(call, [&] {
    for (Part& part : parts) sum += term(part);
    sum = sum_over_ranks(sum);
  });
  return sum;
}

Request Table::State::request_for(const UntypedArrays& keys, const UntypedArrays* values, const UntypedArrays& answers,
                                  const UntypedArrays& flags) const {
  Request request;
  processes().agree([&] {
    const std::vector<std::size_t> shares = shares_of(keys, team.local_devices());
    const Column& answer_like = schema.kind == Kind::multimap ? count_like : like.values;
    const auto key_parts = parts_of(keys, like.keys, shares, Use::input, "keys");
    const auto value_parts = values != nullptr ? parts_of(*values, like.values, shares, Use::input, "values")
                                               : std::vector(shares.size(), Column::ones(like.values.high));
    const auto answer_parts = parts_of(answers, answer_like, shares, Use::optional_output, "results");
    const auto flag_parts = parts_of(flags, {.bytes = 1}, shares, Use::optional_output, "flags");
    for (std::size_t local = 0; local < shares.size(); ++local) {
      request.items.push_back({key_parts[local], value_parts[local], shares[local]});
      request.answers.push_back({answer_parts[local], flag_parts[local]});
    }
  });
  return request;
}

void Table::State::find(Request request) {
  request.serve = [this](int local, const Items& items, const Answers& answers) {
    parts[local].shard.find({items.keys, items.count, answers[0], answers[1]});
  };
  pipeline.run(std::move(request));
}

Table::Table(const Team& team, const Schema& schema, const TableOptions& options) {
  team.processes().collectively("making a table", [&] { state_ = std::make_unique<State>(team, schema, options); });
  reserve(options.capacity);
}

Table::Table(Table&&) noexcept = default;
Table& Table::operator=(Table&&) noexcept = default;
Table::~Table() = default;

Table::State& Table::state() const {
  State& state = unless_moved(state_, "table");
  Part& lent = state.parts.front();  // only a table on one device is lent
  const std::size_t refused = lent.shard.take_refused_by_kernels();
  if (refused > 0 && !state.lists_not_stored) throw lent.shortage(refused);
  return state;
}

Report Table::insert(const UntypedArrays& keys, const UntypedArrays* values, std::optional<Combine> combine,
                     const UntypedArrays& outcomes) {
  State& state = this->state();
  Report all;
  state.processes().collectively("inserting into a table", [&] {
    const Op op = op_of(combine, state.schema.value.kind == ElementType::Kind::signed_integer);
    std::vector<Report> reports(state.parts.size());
    for (Part& part : state.parts) part.shard.begin_insertions();
    Request request = state.request_for(keys, values, {}, outcomes);
    request.serve = [&](int local, const Items& items, const Answers& answers) {
      Part& part = state.parts[local];
      auto* const told = static_cast<Insertion*>(answers[1].data);
      if (part.lists) return part.lists->insert(part.shard, items, told, reports[local]);
      part.shard.insert(items, op, told, reports[local]);
    };
    state.pipeline.run(std::move(request));
    all = state.conclude(reports);
  });
  return all;
}

std::size_t Table::erase(const UntypedArrays& keys) {
  State& state = this->state();
  std::size_t total = 0;
  state.processes().collectively("erasing from a table", [&] {
    std::vector<std::size_t> erased(state.parts.size());
    Request request = state.request_for(keys, nullptr, {}, {});
    request.serve = [&](int local, const Items& items, const Answers&) {
      erased[local] += state.parts[local].shard.erase(items);
    };
    state.pipeline.run(std::move(request));
    if (state.schema.kind == Kind::multimap) state.processes().agree([&] { drop_erased_pairs(state.parts, erased); });
    total = state.sum_over_ranks(std::reduce(erased.begin(), erased.end()));
  });
  return total;
}

void Table::find(const UntypedArrays& keys, const UntypedArrays& values, const UntypedArrays& found) {
  state().processes().collectively("searching a table",
                                   [&] { state().find(state().request_for(keys, nullptr, values, found)); });
}

/// Counts each key's values, and then asks for each value by its number. So all of a frequent key's values come back
/// in ordinary batches.
void Table::retrieve_all(const UntypedArrays& keys, const UntypedArrays& values) {
  State& state = this->state();
  state.processes().collectively("retrieving from a table", [&] {
    Request counting = state.request_for(keys, nullptr, {}, {});
    std::vector<Buffer> memory;
    std::vector<Items> queries;
    state.processes().agree([&] {
      for (std::size_t local = 0; local < state.parts.size(); ++local) {
        const Stream& stream = state.parts[local].stream;
        Items& items = counting.items[local];
        memory.emplace_back(stream.device(), items.count * (count_like.bytes + items.keys.bytes));
        const Column counts = count_like.over(memory.back().data());
        queries.push_back({items.keys.over(counts.at(items.count)), counts, items.count});
        copy_items(stream, queries.back(), items);
        stream.sync();
        items.keys = queries.back().keys;
        counting.answers[local][0] = counts;
      }
    });
    state.find(std::move(counting));

    Request picking;
    state.processes().agree([&] {
      std::vector<std::size_t> totals;
      for (std::size_t local = 0; const Items& each : queries) {
        totals.push_back(
            running_sum(state.parts[local++].stream, static_cast<std::uint64_t*>(each.values.data), each.count));
        picking.items.push_back({state.like.keys, count_like, totals.back()});
      }
      for (const Column& part : parts_of(values, state.like.values, totals, Use::output, "matching values")) {
        picking.answers.push_back({part, {}});
      }
    });
    picking.generate = [&](int local, std::size_t first, const Items& items, const Stream& stream) {
      list_matches(stream, queries[local], first, items);
    };
    picking.serve = [&](int local, const Items& items, const Answers& answers) {
      state.parts[local].lists->pick(state.parts[local].shard, items, answers[0]);
    };
    state.pipeline.run(std::move(picking));
  });
}

std::size_t Table::size() { return state().total("a table's size", &Part::size); }

std::size_t Table::local_size(int local) {
  if (local < 0 || local >= std::ssize(state().parts)) {
    throw InputError(fmt::format("a table on {} local devices has no device {}", state().parts.size(), local));
  }
  return state().parts[local].size();
}

std::size_t Table::distinct_keys() {
  return state().total("a table's keys", [](Part& part) { return part.shard.size(); });
}

std::size_t Table::capacity() {
  return state().total("a table's capacity", [](Part& part) { return part.shard.capacity(); });
}

double Table::load_factor() {
  const std::size_t slots = state().total("a table's slots", [](Part& part) { return part.shard.storage().slots(); });
  return static_cast<double>(distinct_keys()) / slots;
}

std::size_t Table::scratch_bytes() const {
  std::size_t most = 0;
  for (int local = 0; const Part& part : state().parts) {
    most = std::max(most, part.shard.scratch_bytes() + state().pipeline.scratch_bytes(local++));
  }
  return most;
}

void Table::reserve(std::size_t keys) {
  const int devices = state().team.size();
  // A device's share of the keys varies, but hardly ever by six standard deviations.
  const std::size_t share =
      devices == 1 ? keys : keys / devices + static_cast<std::size_t>(6 * std::sqrt(keys / devices));
  state().processes().collectively("reserving room in a table", [&] {
    std::vector<std::size_t> needed;
    state().processes().agree([&] {
      for (Part& part : state().parts) {
        if (part.lists) part.lists->forget_groups();
        needed.push_back(part.shard.bytes_to_reserve(share));
      }
    });
    require_memory(state().team, needed);
    state().processes().agree([&] {
      for (Part& part : state().parts) part.shard.reserve(share);
    });
  });
}

void Table::clear() {
  for (Part& part : state().parts) {
    if (part.lists) part.lists->clear();
    part.shard.clear();
  }
}

Loan Table::lend() {
  if (const int devices = state().team.size(); devices > 1) {
    throw InputError(
        fmt::format("a kernel can only use a table that lies on one device, and this one spans {}", devices));
  }
  return state().parts[0].shard.lend();
}

}  // namespace yoke::detail::table
