// Orders copies by simulating them greedily on a model of the network.

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include <yoke/core/size.hpp>

#include "plan/schedule.hpp"

namespace yoke::detail {
namespace {

constexpr double latency = 2e-6;        ///< seconds from a copy's data being ready to its start
constexpr double issue_seconds = 4e-6;  ///< the host's time to issue a copy and its events
constexpr std::size_t least_piece_bytes = std::size_t{256} << 10;

template <class T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

struct Piece {
  ScheduledCopy copy;
  double turn = 0;  ///< its priority, lowest first; pieces with more hops ahead of them go earlier
  int first_follower = -1;
  int next_follower = -1;  ///< the next piece that waits for the same earlier piece
};

std::vector<Piece> cut(const std::vector<ScheduledCopy>& copies, std::size_t piece_bytes) {
  std::vector<int> hops_left(copies.size());
  for (std::size_t index = copies.size(); index-- > 0;) {
    const int after = copies[index].after;
    if (after >= 0) hops_left[after] = std::max(hops_left[after], hops_left[index] + 1);
  }
  std::vector<Piece> pieces;
  std::vector<int> first_pieces;
  for (std::size_t index = 0; index < copies.size(); ++index) {
    const ScheduledCopy& whole = copies[index];
    const std::size_t each = round_up(ceil_div(whole.bytes, ceil_div(whole.bytes, piece_bytes)), cut_bytes);
    const auto count = static_cast<int>(ceil_div(whole.bytes, each));
    first_pieces.push_back(static_cast<int>(pieces.size()));
    for (int number = 0; number < count; ++number) {
      const std::size_t done = number * each;
      Piece piece{whole, hops_left[index] == 0 ? INFINITY : static_cast<double>(number - hops_left[index]) / count};
      piece.copy.from.offset += done;
      piece.copy.to.offset += done;
      piece.copy.bytes = std::min(each, whole.bytes - done);
      if (whole.after >= 0) {
        piece.copy.after = first_pieces[whole.after] + number;
        piece.next_follower = std::exchange(pieces[piece.copy.after].first_follower, static_cast<int>(pieces.size()));
      }
      pieces.push_back(piece);
    }
  }
  return pieces;
}

/// Simulates the copies. Whenever resources become free, it starts the most urgent copies that can use them.
class Rehearsal {
 public:
  Rehearsal(const Network& network, std::vector<Piece> pieces)
      : network_(network),
        pieces_(std::move(pieces)),
        ready_(static_cast<std::size_t>(network.size()) * network.size()),
        free_at_(network.resources().size()),
        work_left_(free_at_.size()) {
    for (int index = 0; index < std::ssize(pieces_); ++index) {
      const ScheduledCopy& copy = pieces_[index].copy;
      for (const int resource : hop_of(copy).resources) work_left_[resource] += busy_seconds(copy);
      if (copy.after < 0) make_ready(index);
    }
    least_seconds = std::ranges::max(work_left_);
    for (start_what_fits(0); !events_.empty();) {
      const double now = events_.top().first;
      for (; !events_.empty() && events_.top().first <= now + instant; events_.pop()) {
        if (events_.top().second >= 0) make_ready(events_.top().second);
      }
      start_what_fits(now);
    }
  }

  std::vector<ScheduledCopy> copies;  ///< in the order of their starts
  double seconds = 0;
  double least_seconds = 0;  ///< the work of the busiest resource

 private:
  static constexpr double instant = 2e-8;  // times this close count as equal, since cuts are rounded to `cut_bytes`

  [[nodiscard]] const Hop& hop_of(const ScheduledCopy& copy) const {
    return network_.hop(copy.from.device, copy.to.device);
  }

  /// How long a copy occupies its resources. Two streams alternate, so one's latency is hidden behind the other's copy
  /// if that is long enough.
  [[nodiscard]] double busy_seconds(const ScheduledCopy& copy) const {
    const double moving = static_cast<double>(copy.bytes) / (hop_of(copy).lanes * lane_gb_per_second * 1e9);
    return std::max(moving, (moving + latency) / 2);
  }

  [[nodiscard]] bool is_free(int pair, double now) const {
    const Hop& hop = network_.hop(pair / network_.size(), pair % network_.size());
    return std::ranges::all_of(hop.resources, [&](int resource) { return free_at_[resource] <= now + instant; });
  }

  void make_ready(int index) {
    const Piece& piece = pieces_[index];
    const int pair = (piece.copy.from.device * network_.size()) + piece.copy.to.device;
    if (ready_[pair].empty()) waiting_pairs_.push_back(pair);
    ready_[pair].emplace(piece.turn, index);
  }

  void start_what_fits(double now) {
    candidates_.clear();
    for (const int pair : waiting_pairs_) {
      if (!is_free(pair, now)) continue;
      const auto [turn, index] = ready_[pair].top();
      const ScheduledCopy& copy = pieces_[index].copy;
      double pressure = 0;
      for (const int resource : hop_of(copy).resources) pressure = std::max(pressure, work_left_[resource]);
      // Break ties by the distance to the receiver. All devices then send to the same offset at once, and no two
      // compete for one port.
      const int shift = (copy.to.device - copy.from.device + network_.size()) % network_.size();
      candidates_.emplace_back(turn, -static_cast<float>(pressure), shift, pair);
    }
    std::ranges::sort(candidates_);
    for (const auto& [turn, pressure, shift, pair] : candidates_) {
      if (!is_free(pair, now)) continue;
      start(pieces_[ready_[pair].top().second], now);
      ready_[pair].pop();
    }
    std::erase_if(waiting_pairs_, [&](int pair) { return ready_[pair].empty(); });
  }

  void start(const Piece& piece, double now) {
    const double busy = busy_seconds(piece.copy);
    for (const int resource : hop_of(piece.copy).resources) {
      free_at_[resource] = now + busy;
      work_left_[resource] -= busy;
    }
    events_.emplace(now + busy, -1);
    for (int next = piece.first_follower; next >= 0; next = pieces_[next].next_follower) {
      pieces_[next].copy.after = static_cast<int>(copies.size());
      events_.emplace(now + busy + latency, next);
    }
    copies.push_back(piece.copy);
    seconds = std::max(seconds, now + busy);
  }

  const Network& network_;
  std::vector<Piece> pieces_;
  std::vector<MinHeap<std::pair<double, int>>> ready_;  ///< for each pair of devices, pieces by their turn
  std::vector<int> waiting_pairs_;
  std::vector<std::tuple<double, float, int, int>> candidates_;
  MinHeap<std::pair<double, int>> events_;  ///< when a piece gets its data, or with -1, when resources fall free
  std::vector<double> free_at_;
  std::vector<double> work_left_;
};

}  // namespace

void pipeline(Schedule& schedule, const Network& network) {
  constexpr double perfect = 1.001;
  constexpr double good = 1.1;
  if (schedule.copies.empty()) return;
  const std::vector<ScheduledCopy> whole = std::move(schedule.copies);
  double best = INFINITY;
  double least = INFINITY;
  for (std::size_t piece_bytes = std::ranges::max(whole, {}, &ScheduledCopy::bytes).bytes;; piece_bytes /= 2) {
    Rehearsal rehearsal(network, cut(whole, piece_bytes));
    least = std::min(least, rehearsal.least_seconds);
    // Once the time is good, more pieces are worth having only while the host can issue them faster than they move.
    const bool host_keeps_up = issue_seconds * static_cast<double>(rehearsal.copies.size()) < rehearsal.seconds;
    if ((best <= good * least && !host_keeps_up) || rehearsal.least_seconds >= best) return;
    if (rehearsal.seconds * perfect < best) {
      best = rehearsal.seconds;
      schedule.copies = std::move(rehearsal.copies);
    }
    if (best <= perfect * least || piece_bytes / 2 < least_piece_bytes) return;
  }
}

}  // namespace yoke::detail
