#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <yoke/runtime/sim_options.hpp>

#include "backends/sim/scheduler.hpp"

namespace yoke::sim {
namespace {

std::uint64_t count_at(const VectorClock& clock, std::size_t id) { return id < clock.size() ? clock[id] : 0; }

void join(Point& point, const Point& other) {
  if (point.clock.size() < other.clock.size()) point.clock.resize(other.clock.size());
  for (std::size_t id = 0; id < other.clock.size(); ++id) point.clock[id] = std::max(point.clock[id], other.clock[id]);
  point.modelled = std::max(point.modelled, other.modelled);
  point.hung = point.hung || other.hung;
}

const char* verb(const Access& access) { return access.writes ? "writes" : "reads"; }

std::string describe_memory(const Access& access) {
  if (!access.block) return fmt::format("{} bytes of host memory", access.region.bytes());
  return fmt::format("{} bytes at offset {} of a buffer of {}", access.region.bytes(),
                     access.region.data() - access.block->data.get(), access.block->owner);
}

}  // namespace

std::size_t Scheduler::open_timeline(std::string label) {
  const std::scoped_lock lock(mutex_);
  // Reuse a closed timeline if there is one. Its count carries on, so vector clocks that still refer to it stay
  // correct.
  const auto id = static_cast<std::size_t>(
      std::ranges::find_if(timelines_, [](const Timeline& timeline) { return timeline.label.empty(); }) -
      timelines_.begin());
  Timeline& timeline = id < timelines_.size() ? timelines_[id] : timelines_.emplace_back();
  timeline.label = fmt::format("stream {} of {}", id, label);
  timeline.end = {.clock = VectorClock(id + 1)};
  timeline.end.clock[id] = timeline.issued;
  timeline.error = nullptr;
  return id;
}

void Scheduler::close_timeline(std::size_t id) {
  finish(end_of(id));
  const std::scoped_lock lock(mutex_);
  timelines_[id].label.clear();
}

std::string Scheduler::find_conflict(const Timeline& timeline, const Work& work) const {
  for (std::size_t id = 0; id < timelines_.size(); ++id) {
    const Timeline& other = timelines_[id];
    const std::uint64_t ordered = count_at(timeline.end.clock, id);
    for (auto record = other.records.rbegin(); record != other.records.rend() && record->number > ordered; ++record) {
      for (const Access& mine : work.accesses) {
        for (const Access& theirs : record->accesses) {
          if (!(mine.writes || theirs.writes) || !mine.region.overlaps(theirs.region)) continue;
          return fmt::format("missing wait: {} in {} {} {}, where {} in {} {}, and no event or sync orders the two",
                             work.name, timeline.label, verb(mine), describe_memory(mine), record->name, other.label,
                             verb(theirs));
        }
      }
    }
  }
  return {};
}

void Scheduler::issue(std::size_t id, Work work) {
  std::unique_lock lock(mutex_);
  Timeline& timeline = timelines_[id];
  if (work.blocks) {
    for (const Timeline& other : timelines_) join(timeline.end, {.clock = other.end.clock});
  }
  if (timeline.end.hung) return;
  if (const std::string conflict = find_conflict(timeline, work); !conflict.empty()) {
    lock.unlock();
    violate(conflict);
  }
  timeline.end.hung = work.hangs;
  if (work.hangs) return;

  const Seconds latency = work.transfers.empty() ? Seconds::zero() : LinkModel::latency;
  const Seconds start = std::max(timeline.end.modelled, host_time_) + latency;
  timeline.end.modelled = start;
  for (const Transfer& transfer : work.transfers) {
    timeline.end.modelled = std::max(timeline.end.modelled, links_.book(transfer, start, host_time_));
  }
  last_end_ = std::max(last_end_, timeline.end.modelled);

  timeline.pending.push_back({timeline.end.clock, std::move(work.run), work.blocks});
  timeline.end.clock[id] = ++timeline.issued;
  timeline.records.push_back({timeline.issued, std::move(work.name), std::move(work.accesses)});
}

void Scheduler::wait(std::size_t id, const Point& point) {
  const std::scoped_lock lock(mutex_);
  if (!timelines_[id].end.hung) join(timelines_[id].end, point);
}

Point Scheduler::end_of(std::size_t id) {
  const std::scoped_lock lock(mutex_);
  Point end = timelines_[id].end;
  end.modelled = std::max(end.modelled, host_time_);
  return end;
}

bool Scheduler::has_run(const VectorClock& clock) const {
  for (std::size_t id = 0; id < clock.size(); ++id) {
    if (timelines_[id].done < clock[id]) return false;
  }
  return true;
}

Scheduler::Timeline* Scheduler::pick(const VectorClock& goal, bool only_needed) {
  // Usually stay with the same timeline, so that it can run far ahead of the rest. A fresh draw at each step would
  // seldom do that.
  const bool stay = random_() % 4 != 0;
  Timeline* picked = nullptr;
  std::uint64_t candidates = 0;
  for (std::size_t id = 0; id < timelines_.size(); ++id) {
    Timeline& timeline = timelines_[id];
    if (timeline.running || timeline.pending.empty()) continue;
    const Operation& next = timeline.pending.front();
    const bool needed = timeline.done < count_at(goal, id);
    if ((!needed && (only_needed || next.blocks)) || !has_run(next.after)) continue;
    if (stay && &timeline == favourite_) return favourite_;
    if (random_() % ++candidates == 0) picked = &timeline;
  }
  return favourite_ = picked;
}

void Scheduler::run_next(Timeline& timeline, std::unique_lock<std::mutex>& lock) {
  std::function<void()> run = std::move(timeline.pending.front().run);
  timeline.pending.pop_front();
  timeline.running = true;
  lock.unlock();
  std::exception_ptr thrown;
  try {
    if (run) run();
  } catch (...) {
    thrown = std::current_exception();
  }
  lock.lock();
  timeline.running = false;
  ++timeline.done;
  if (thrown && !timeline.error) {
    timeline.error = std::move(thrown);
    timeline.error_number = timeline.done;
  }
  progressed_.notify_all();
  lock.unlock();
  run = nullptr;  // may hold buffers and streams, whose destructors come back here
  lock.lock();
}

bool Scheduler::advance(const Point& point, bool may_stop) {
  std::unique_lock lock(mutex_);
  // The two extremes expose the most bugs: running work as late as possible, and as early as possible.
  const bool lazy = random_() % 2 == 0;
  const bool stops = may_stop && random_() % 2 == 0;
  while (!has_run(point.clock)) {
    if (stops && random_() % 2 == 0) return false;
    if (Timeline* timeline = pick(point.clock, lazy)) {
      run_next(*timeline, lock);
    } else if (may_stop) {
      return false;
    } else {
      progressed_.wait(lock);  // another thread is running what comes next
    }
  }
  if (!lazy && random_() % 2 == 0) {
    while (Timeline* timeline = pick({}, false)) run_next(*timeline, lock);
  }

  for (std::size_t id = 0; id < point.clock.size(); ++id) {
    std::deque<Record>& records = timelines_[id].records;
    while (!records.empty() && records.front().number <= point.clock[id]) records.pop_front();
  }
  host_time_ = std::max(host_time_, point.modelled);
  return !point.hung;
}

bool Scheduler::finish(const Point& point) { return advance(point, /*may_stop=*/false); }

bool Scheduler::poll(const Point& point) { return advance(point, /*may_stop=*/true); }

void Scheduler::rethrow(std::size_t id, const Point& point, bool forget) {
  const std::scoped_lock lock(mutex_);
  if (!deferred_.empty()) throw SimViolation(std::exchange(deferred_, {}));
  Timeline& timeline = timelines_[id];
  if (!timeline.error || timeline.error_number > count_at(point.clock, id)) return;
  std::rethrow_exception(forget ? std::exchange(timeline.error, nullptr) : timeline.error);
}

void Scheduler::check_unused(const Block& block) {
  const std::scoped_lock lock(mutex_);
  for (const Timeline& timeline : timelines_) {
    for (const Record& record : timeline.records) {
      const auto is_of_block = [&](const Access& access) { return access.block.get() == &block; };
      if (std::ranges::none_of(record.accesses, is_of_block)) continue;
      deferred_ = violations_.emplace_back(
          fmt::format("missing sync: a buffer of {} was destroyed while {} in {} could still be using it", block.owner,
                      record.name, timeline.label));
      return;
    }
  }
}

void Scheduler::violate(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  violations_.push_back(message);
  throw SimViolation(message);
}

void Scheduler::defer(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  deferred_ = message;
}

std::uint64_t Scheduler::random() {
  const std::scoped_lock lock(mutex_);
  return random_();
}

std::vector<std::string> Scheduler::violations() {
  const std::scoped_lock lock(mutex_);
  return violations_;
}

std::size_t Scheduler::bytes_sent(int from, int to) {
  const std::scoped_lock lock(mutex_);
  return links_.bytes_sent(from, to);
}

Seconds Scheduler::modelled_time() {
  const std::scoped_lock lock(mutex_);
  return last_end_;
}

}  // namespace yoke::sim
