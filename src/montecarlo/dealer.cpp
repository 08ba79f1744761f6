#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/size.hpp>
#include <yoke/runtime/copy.hpp>

#include "comm/least_of_ranks.hpp"
#include "montecarlo/dealer.hpp"
#include "montecarlo/records.hpp"

namespace yoke::detail {
namespace {

constexpr int highest_level = 8;       // limited because one thread merges all of a node's chunks
constexpr int items_for_balance = 64;  // for each device
constexpr int most_chunks = 1 << 18;   // of a device in one round, which bounds its memory
constexpr int most_range_items = 1 << 16;
constexpr Seconds round_time{0.2};

template <class T>
void require_same(ProcessGroup& processes, const T& mine, std::string_view what) {
  if (std::ranges::count(processes.all_gather_values<T>({&mine, 1}), mine) == processes.size()) return;
  throw InputError(fmt::format("the ranks of a Monte Carlo run have different {}; each must give the same", what));
}

void check(const PathProblems& problems) {
  if (problems.steps.empty() || problems.steps.size() > MonteCarlo::max_problems) {
    throw InputError(
        fmt::format("a batch has from 1 to {} problems, not {}", MonteCarlo::max_problems, problems.steps.size()));
  }
  const auto least = std::ranges::min_element(problems.steps);
  if (*least < 1) {
    throw InputError(
        fmt::format("problem {} has {} steps; it needs at least 1", least - problems.steps.begin(), *least));
  }
}

void reserve(Buffer& buffer, const Device& device, std::size_t bytes, MemoryKind kind = MemoryKind::device) {
  if (buffer.size_bytes() < bytes) buffer = Buffer(device, bytes, kind);
}

}  // namespace

Dealer::Dealer(Team team, PathProblems problems, MonteCarloOptions options)
    : team_(std::move(team)), problems_(std::move(problems)), options_(std::move(options)) {
  processes().collectively("monte_carlo", [&] {
    processes().agree([&] {
      check(problems_);
      const std::vector<std::byte>& functors = problems_.functors;
      for (const Device& device : team_.local_devices()) {
        const Worker& worker =
            workers_.emplace_back(Worker{.functors = Buffer(device, functors.size()), .stream = Stream(device)});
        copy(worker.functors.data(), functors.data(), functors.size(), worker.stream);
        worker.stream.sync();
      }
    });
    // The functors' bytes may hold padding and pointers, so only their steps can be compared.
    const auto steps = std::as_bytes(std::span(problems_.steps));
    const auto hash = std::hash<std::string_view>{}({reinterpret_cast<const char*>(steps.data()), steps.size()});
    require_same(processes(), hash, "problems");
    most_steps_ = std::ranges::max(problems_.steps);

    // The first round must be short even if a functor hides a long loop.
    const DeviceInfo& info = team_.local_devices().front().info();
    const bool many_at_once = info.runs_warp_kernels;  // a multiprocessor holds many blocks, each with a chunk
    least_chunks_ = least_of_ranks<std::int64_t>(processes(), info.processors * (many_at_once ? 32 : 1));
    budget_ = least_of_ranks(processes(), least_chunks_ * (many_at_once ? 32 : 4));
  });
}

void Dealer::require_same_run(std::int64_t first, std::int64_t end) const {
  require_same(processes(), std::array{static_cast<std::int64_t>(options_.seed), first, end},
               "seeds or numbers of paths");
}

void Dealer::require_same_target(const ErrorTarget& target) const {
  std::int64_t controls = 0;
  for (const int control : target.controls) controls |= std::int64_t{1} << (control & 31);
  require_same(processes(),
               std::array<std::int64_t, 4>{std::bit_cast<std::int64_t>(target.standard_error), target.max_paths,
                                           target.value, controls},
               "targets");
}

NodeRange Dealer::next_range(std::int64_t first, std::int64_t end) const {
  // Higher nodes mean fewer records to send and merge, but there must be enough nodes to share out evenly.
  const auto worthwhile = [&](int level) {
    const std::int64_t nodes = std::min<std::int64_t>((end - first) / chunk_paths >> level, most_range_items);
    return level <= highest_level && nodes * problems() >= items_for_balance * team_.size() &&
           std::int64_t{most_steps_} << level <= budget_;
  };
  NodeRange range{.first_path = first};
  while (worthwhile(range.level + 1) && first % (2 * range.node_paths()) == 0) ++range.level;

  const std::int64_t paths = range.node_paths();
  if (!worthwhile(range.level + 1)) {  // otherwise run just one node, to reach the alignment of a higher one
    const std::int64_t left = range.level == 0 ? ceil_div(end - first, paths) : (end - first) / paths;
    range.nodes = static_cast<int>(std::min<std::int64_t>(left, std::max(most_range_items / problems(), 1)));
  }
  range.end_path = std::min(end, first + range.nodes * paths);
  return range;
}

std::span<const double> Dealer::run(const NodeRange& range, int first, int end) {
  const std::size_t record = moments_size(values());
  moments_.resize((end - first) * record);
  const std::int64_t devices = team_.size();
  for (int begin = first, stop = first; begin < end; begin = stop) {
    const std::int64_t least_items = devices * std::max<std::int64_t>(least_chunks_ >> range.level, 1);
    const std::int64_t limit = std::min<std::int64_t>(end, begin + devices * (most_chunks >> range.level));
    std::int64_t cost = 0;
    std::int64_t steps = 0;
    int problem = begin / range.nodes;
    int node = begin % range.nodes;
    for (; stop < limit && (cost < devices * budget_ || stop - begin < least_items); ++stop) {
      const std::int64_t item_steps = problems_.steps[problem];
      cost += item_steps << range.level;
      steps += item_steps * range.paths_of(node);
      if (++node < range.nodes) continue;
      node = 0;
      ++problem;
    }

    const Stopwatch watch;
    run_round(range, begin, stop, &moments_[(begin - first) * record]);
    const double affordable = static_cast<double>(cost) / devices * std::min(round_time / watch.elapsed(), 16.0);
    const bool too_slow = watch.elapsed() > round_time;
    budget_ = least_of_ranks(processes(), std::max(static_cast<std::int64_t>(affordable), too_slow ? 1 : budget_));
    processes().agree([&] {
      if (options_.progress) options_.progress(steps);
    });
  }
  return moments_;
}

void Dealer::run_round(const NodeRange& range, int first, int end, double* moments) {
  const std::size_t record = moments_size(values());
  const int devices = team_.size();
  const int most_items = ceil_div(end - first, devices);
  processes().agree([&] { run_locally(range, first, end, most_items); });
  if (processes().size() > 1) dealt_ = processes().all_gather_values<double>(dealt_);
  for (int device = 0; device < std::min(devices, end - first); ++device) {
    copy_records(moments + device * record, devices, &dealt_[device * record * most_items], 1,
                 ceil_div(end - first - device, devices), values());
  }
}

void Dealer::run_locally(const NodeRange& range, int first, int end, int most_items) {
  const std::size_t record = moments_size(values());
  const std::size_t room = most_items * record * sizeof(double);
  for (Worker& worker : workers_) {  // before any launch, because allocating may wait for the whole GPU
    const Device& device = worker.stream.device();
    reserve(worker.chunk_moments, device, room << range.level);
    reserve(worker.item_moments, device, room);
    reserve(worker.results, device, room, MemoryKind::pinned);
  }

  const auto first_item = [&](int local) { return first + team_.first_local() + local; };
  const auto items = [&](int local) { return ceil_div(std::max(end - first_item(local), 0), team_.size()); };
  const int locals = static_cast<int>(workers_.size());
  for (int local = 0; local < locals && items(local) > 0; ++local) {
    const Worker& worker = workers_[local];
    problems_.launch(worker.stream,
                     {range, first_item(local), team_.size(), items(local), options_.seed, worker.functors.data(),
                      worker.chunk_moments.data<double>(), worker.item_moments.data<double>()});
    copy(worker.results.data(), worker.item_moments.data(), items(local) * record * sizeof(double), worker.stream);
  }

  dealt_.resize(locals * record * most_items);
  for (int local = 0; local < locals; ++local) {
    workers_[local].stream.sync();
    std::copy_n(workers_[local].results.data<double>(), items(local) * record, &dealt_[local * record * most_items]);
  }
}

}  // namespace yoke::detail
