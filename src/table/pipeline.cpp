#include <algorithm>
#include <future>
#include <utility>

#include <yoke/core/error.hpp>

#include "comm/least_of_ranks.hpp"
#include "runtime/backend.hpp"
#include "runtime/pageable_copier.hpp"
#include "table/pipeline.hpp"
#include "table/route_kernels.hpp"

namespace yoke::detail::table {
namespace {

/// Whether the device's kernels can use the column where it is, at full speed.
bool in_place(const Device& device, const Column& column) {
  const DeviceInfo& info = device.info();
  if (column.data == nullptr || !info.has_own_memory) return true;
  const PointerInfo found = pointer_info(column.data);
  if (found.kind != MemoryKind::device && found.kind != MemoryKind::managed) return false;
  return found.device == device || (!info.runs_host_code && found.device->info().uuid == info.uuid);
}

constexpr std::size_t widest_item = sizeof(std::uint64_t);

/// For relaying or staging. More than this goes in rounds, each of which has room for a little of every pair's traffic.
std::size_t exchange_scratch(std::size_t batch_items, std::size_t devices) {
  return std::max(std::min(batch_items * widest_item, std::size_t{64} << 20), devices * devices * 512);
}

}  // namespace

/// One device's share of a round, at each stop on its way.
struct Pipeline::Batch {
  /// The first of each stop's two workspaces. A table on one device has only those before `sorted`.
  enum Stop { uploaded = 0, ordered = 2, sorted = 4, received = 6, answered = 8, returned = 10, placed = 12 };

  std::size_t first = 0;
  Items items;
  Items outgoing;
  Column positions;  ///< where each of `outgoing` was in `items`
  Items incoming;
  Answers answers;  ///< to `incoming`
  Answers back;     ///< to `outgoing`
  Answers results;  ///< to `items`
  std::optional<Event> arrived;
  std::vector<Workspace> memory;
};

struct Pipeline::Lane {
  explicit Lane(const Device& device) : uploads(device), routes(device) {}

  /// Skips a column that either side lacks.
  void copy(const Stream& stream, const Column& to, const Column& from, std::size_t count) {
    if (to.data != nullptr && from.data != nullptr) copier.copy(to.data, from.data, count * from.bytes, stream);
  }

  PageableCopier copier;
  Stream uploads;
  Stream routes;
  std::optional<MultisplitScratch> split;
  std::array<Batch, 2> batches;
};

Pipeline::Pipeline(const Team& team, std::size_t batch_items)
    : team_(team),
      batch_items_(least_of_ranks(team.processes(), batch_items)),
      least_items_(std::clamp<std::size_t>(batch_items_ / 256, MultisplitScratch::max_ways, 16384)),
      counts_{PairCounts(team.size()), PairCounts(team.size())} {
  if (team.size() > 1) {
    collectives_.emplace(team, CollectiveOptions{.max_scratch_bytes = exchange_scratch(batch_items_, team.size())});
    collectives_->prepare_all_to_all();
  }
  team.processes().agree([&] {
    for (int local = 0; const Device& device : team.local_devices()) {
      Lane& lane = lanes_.emplace_back(device);
      if (collectives_) lane.split.emplace(device);
      for (Batch& batch : lane.batches) {
        while (batch.memory.size() < (collectives_ ? Batch::placed + 1 : Batch::sorted))
          batch.memory.emplace_back(allocate(local, least_items_ * widest_item));
      }
      ++local;
    }
  });
}

Pipeline::~Pipeline() = default;

std::size_t Pipeline::scratch_bytes(int local) const {
  const Lane& lane = lanes_[local];
  std::size_t bytes = collectives_ ? collectives_->scratch_bytes(local) + lane.split->size_bytes() : 0;
  for (const Batch& batch : lane.batches) {
    for (const Workspace& each : batch.memory) bytes += each.held_bytes();
  }
  return bytes;
}

void Pipeline::run(Request request) {
  if (!collectives_ && request.items[0].count <= batch_items_ && is_in_place(request)) {
    // Nothing has to move, and ordering the streams would be a large share of a small call.
    if (request.items[0].count > 0) request.serve(0, request.items[0], request.answers[0]);
    return;
  }
  const Work work = agree_on(request);
  try {
    run_rounds(request, work);
  } catch (...) {
    report_failure_of([this] { sync(); });  // the caller's arrays may go once this returns
    throw;
  }
  sync();
}

void Pipeline::sync() const {
  for (const Lane& lane : lanes_) {
    lane.uploads.sync();
    lane.routes.sync();
  }
}

void Pipeline::give_back_memory() {
  sync();
  for (Lane& lane : lanes_) {
    for (Batch& batch : lane.batches) std::ranges::for_each(batch.memory, &Workspace::shrink);
  }
}

bool Pipeline::is_in_place(const Request& request) const {
  for (std::size_t local = 0; local < lanes_.size(); ++local) {
    const Items& items = request.items[local];
    for (const Column& column : {items.keys, items.values, request.answers[local][0], request.answers[local][1]}) {
      if (!in_place(team_.local_devices()[local], column)) return false;
    }
  }
  return !request.generate;
}

/// Arrays that must be copied go in smaller batches, so that the copies overlap the work.
std::size_t Pipeline::batch_length(const Request& request) const {
  constexpr std::size_t streamed = std::size_t{1} << 23;
  return is_in_place(request) ? batch_items_ : std::min(batch_items_, streamed);
}

/// Agrees across ranks on the number of rounds, and on which answers to return.
Pipeline::Work Pipeline::agree_on(Request& request) const {
  struct Needs {
    Work work;
    std::size_t answer_bytes[2];
  };
  const Needs mine{{std::ranges::max(request.items, {}, &Items::count).count, batch_length(request)},
                   {request.answers[0][0].bytes, request.answers[0][1].bytes}};
  Work work = mine.work;
  for (const Needs& theirs : team_.processes().all_gather_values<Needs>({&mine, 1})) {
    work = {std::max(work.items, theirs.work.items), std::min(work.length, theirs.work.length)};
    for (Answers& answers : request.answers) {
      for (const int k : {0, 1}) answers[k].bytes = std::max<std::size_t>(answers[k].bytes, theirs.answer_bytes[k]);
    }
  }
  return {work.items, std::min(work.length, work.items)};
}

void Pipeline::run_rounds(const Request& request, Work work) {
  const auto policy = work.items == work.length && lanes_.size() == 1 ? std::launch::deferred : std::launch::async;
  std::size_t round = 0;
  std::vector<std::future<void>> serving;
  const auto finish_last_round = [&] {
    if (serving.empty()) return;
    team_.processes().agree([&] {
      for (std::future<void>& each : std::exchange(serving, {})) each.get();
    });
    reply(request, round - 1);
  };

  for (std::size_t first = 0; first < work.items;) {
    const bool delivered = try_to_deliver(request, round, first, work.length);
    finish_last_round();
    if (!delivered) {
      give_back_memory();
      work.length /= 2;
      continue;
    }
    for (int local = 0; Lane& lane : lanes_) {
      Batch& batch = lane.batches[round % 2];
      batch.arrived = lane.routes.record();
      serving.push_back(std::async(policy, [&request, &batch, local] {
        batch.arrived->sync();
        request.serve(local, batch.incoming, batch.answers);
      }));
      ++local;
    }
    first += work.length;
    ++round;
  }
  finish_last_round();
}

/// False, on every rank, if any device lacks the memory for a batch this long.
bool Pipeline::try_to_deliver(const Request& request, std::size_t round, std::size_t first, std::size_t length) {
  try {
    upload(request, round, first, length);
    send(request, round);
    return true;
  } catch (const OutOfMemory&) {
    if (length * team_.size() <= least_items_) throw;  // this fits, so it is the host that is full
    return false;
  }
}

Buffer Pipeline::allocate(int local, std::size_t bytes) const {
  return collectives_ ? collectives_->allocate(local, bytes) : Buffer(team_.local_devices()[local], bytes);
}

/// Memory for `count` items like these. It grows with a margin, since what a device receives varies.
Column Pipeline::fit(int local, Workspace& memory, const Column& like, std::size_t count) {
  if (like.bytes == 0) return like;
  if (const std::size_t bytes = count * like.bytes; bytes > memory.room()) {
    lanes_[local].routes.sync();
    memory.enlarge([&] { return allocate(local, bytes + (collectives_ ? bytes / 32 : 0)); });
  }
  return like.over(memory.data());
}

/// The batch that last used this memory has been served, so its input is no longer needed.
void Pipeline::upload(const Request& request, std::size_t round, std::size_t first, std::size_t length) {
  team_.processes().agree([&] {
    for (int local = 0; Lane& lane : lanes_) {
      Batch& batch = lane.batches[round % 2];
      const Items& all = request.items[local];
      batch.first = std::min(first, all.count);
      batch.items = all.part(batch.first, std::min(length, all.count - batch.first));
      for (int k = 0; Column* column : {&batch.items.keys, &batch.items.values}) {
        Workspace& memory = batch.memory[Batch::uploaded + k++];
        if (batch.items.count == 0 || (!request.generate && in_place(lane.uploads.device(), *column))) continue;
        const Column source = std::exchange(*column, fit(local, memory, *column, batch.items.count));
        lane.copy(lane.uploads, *column, source, batch.items.count);
      }
      if (request.generate) request.generate(local, batch.first, batch.items, lane.uploads);
      lane.routes.wait(lane.uploads.record());
      ++local;
    }
  });
}

void Pipeline::split(int local, Batch& batch, bool answered) {
  Lane& lane = lanes_[local];
  const Items& items = batch.items;
  const Column value_like{.bytes = std::max(items.keys.bytes, items.values.bytes), .high = items.values.high};
  batch.outgoing = {fit(local, batch.memory[Batch::sorted], items.keys, items.count), items.values, items.count};
  const bool has_values = items.values.bytes > 0;
  if (answered || !has_values) {  // the split is stable, so a second one gives the same order
    batch.positions = fit(local, batch.memory[Batch::placed], {.bytes = items.keys.bytes}, items.count);
    split_by_owner(lane.routes, {items.keys, Column::positions(), items.count}, {batch.outgoing.keys, batch.positions},
                   team_.size(), *lane.split);
  }
  if (!has_values) return;
  batch.outgoing.values = fit(local, batch.memory[Batch::sorted + 1], value_like, items.count);
  split_by_owner(lane.routes, items, batch.outgoing, team_.size(), *lane.split);
}

void Pipeline::send(const Request& request, std::size_t round) {
  if (!collectives_) {
    Batch& batch = lanes_[0].batches[round % 2];
    batch.incoming = batch.items;
    return prepare_answers(request, 0, batch);
  }

  const bool answered = request.answers[0][0].bytes + request.answers[0][1].bytes > 0;
  std::vector<std::vector<std::size_t>> local_counts;
  team_.processes().agree([&] {
    for (int local = 0; Lane& lane : lanes_) split(local++, lane.batches[round % 2], answered);
    for (const Lane& lane : lanes_) local_counts.push_back(lane.split->counts());
  });
  const PairCounts& counts = counts_[round % 2] = collectives_->share_counts(local_counts);
  team_.processes().agree([&] {
    for (int local = 0; Lane& lane : lanes_) {
      Batch& batch = lane.batches[round % 2];
      const std::size_t count = counts.received_by(team_.first_local() + local);
      batch.incoming = {fit(local, batch.memory[Batch::received], batch.outgoing.keys, count),
                        fit(local, batch.memory[Batch::received + 1], batch.outgoing.values, count), count};
      prepare_answers(request, local++, batch);
    }
  });
  exchange(counts, round, [](Batch& batch) { return std::array{batch.outgoing.keys, batch.incoming.keys}; });
  exchange(counts, round, [](Batch& batch) { return std::array{batch.outgoing.values, batch.incoming.values}; });
}

void Pipeline::prepare_answers(const Request& request, int local, Batch& batch) {
  for (const int k : {0, 1}) {
    const Column target = request.answers[local][k].from(batch.first);
    const bool direct = batch.items.count == 0 || in_place(team_.local_devices()[local], target);
    batch.results[k] = direct ? target : fit(local, batch.memory[Batch::ordered + k], target, batch.items.count);
    batch.answers[k] = batch.results[k];
    if (!collectives_) continue;
    batch.answers[k] = fit(local, batch.memory[Batch::answered + k], target, batch.incoming.count);
    batch.back[k] = fit(local, batch.memory[Batch::returned + k], target, batch.items.count);
  }
}

void Pipeline::reply(const Request& request, std::size_t round) {
  for (const int k : {0, 1}) {
    if (collectives_) {
      exchange(counts_[round % 2].reversed(), round,
               [k](Batch& batch) { return std::array{batch.answers[k], batch.back[k]}; });
    }
    for (int local = 0; Lane& lane : lanes_) {
      const Batch& batch = lane.batches[round % 2];
      const Column target = request.answers[local++][k].from(batch.first);
      if (target.data == nullptr) continue;
      if (collectives_) scatter(lane.routes, batch.back[k], batch.positions, batch.results[k], batch.items.count);
      if (target.data != batch.results[k].data) lane.copy(lane.routes, target, batch.results[k], batch.items.count);
    }
  }
}

/// `ends` gives a batch's columns to send and to receive.
void Pipeline::exchange(const PairCounts& counts, std::size_t round,
                        const std::function<std::array<Column, 2>(Batch&)>& ends) {
  const std::size_t item_bytes = ends(lanes_[0].batches[round % 2])[0].bytes;
  if (item_bytes == 0) return;
  const PairCounts bytes = counts.scaled(item_bytes);
  Endpoints<std::byte> endpoints;
  for (int device = team_.first_local(); Lane& lane : lanes_) {
    const auto [from, to] = ends(lane.batches[round % 2]);
    endpoints.push_back({{from.at(0), bytes.sent_by(device)}, {to.at(0), bytes.received_by(device)}, lane.routes});
    ++device;
  }
  collectives_->all_to_all(endpoints, bytes);
}

}  // namespace yoke::detail::table
