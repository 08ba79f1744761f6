#include <algorithm>
#include <bit>
#include <set>
#include <sstream>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "comm/checked_transport.hpp"
#include "comm/least_of_ranks.hpp"
#include "comm/pattern.hpp"

namespace yoke::detail {
namespace {

using Word = std::uint64_t;

/// Libraries use different protocols for short and long messages. To test both, each pattern is sent as one message of
/// this size and a second with the rest.
constexpr std::size_t short_bytes = 256;

/// The bytes for each pair. A rank with many partners, or with little memory left, checks less of each.
std::size_t pattern_bytes(const Members& members, std::span<const DevicePair> pairs) {
  constexpr std::size_t most_for_a_rank = std::size_t{4} << 20;
  std::vector<std::size_t> ends(members.size());
  for (const auto [from, to] : pairs) ++ends[from], ++ends[to];
  const std::size_t mine = std::min(most_for_a_rank, members.local.front().free_bytes() / 32);
  const std::size_t budget = least_of_ranks(*members.group, mine);
  return std::max(std::bit_floor(budget / std::ranges::max(ends)), 2 * short_bytes);
}

/// One exchange, in which each pair has a pattern of its own.
class Rehearsal {
 public:
  Rehearsal(const Members& members, Transport& transport, std::span<const DevicePair> pairs)
      : rank_(members.first_local()), bytes_(pattern_bytes(members, pairs)), stream_(members.local.front()) {
    Word seed = fresh_seed();
    members.group->broadcast(std::as_writable_bytes(std::span(&seed, 1)), 0);
    std::vector<std::size_t> used(members.size());
    const auto take = [&](int rank) { return std::exchange(used[rank], used[rank] + bytes_); };
    for (const DevicePair pair : pairs) {
      legs_.push_back({pair, take(pair.from), take(pair.to), seed += bytes_ / sizeof(Word)});
    }
    memory_ = transport.allocate(used);
    members.group->agree([&] { host_ = Buffer(stream_.device(), used[rank_], MemoryKind::pinned); });
    exchange_ = transport.prepare(messages());
  }

  /// Runs the exchange. Returns a line for each pair that this rank receives from: what was wrong with its data, or
  /// nothing.
  std::string run() {
    std::fill_n(host_.data(), host_.size_bytes(), poison_byte);
    for (const Leg& leg : legs_) {
      if (leg.pair.from == rank_) fill_pattern(words_at(leg.source), leg.seed);
    }
    copy(memory_->data(0), host_.data(), host_.size_bytes(), stream_);
    exchange_->open(0, stream_);
    exchange_->send(0, stream_);
    exchange_->receive(0, stream_);
    copy(host_.data(), memory_->data(0), host_.size_bytes(), stream_);
    stream_.sync();
    std::string lines;
    for (const Leg& leg : legs_) {
      if (leg.pair.to == rank_) lines += describe_damage(words_at(leg.target), leg.seed) + '\n';
    }
    return lines;
  }

  [[nodiscard]] std::set<int> partners() const {
    std::set<int> ranks;
    for (const Leg& leg : legs_) {
      if (leg.pair.from == rank_) ranks.insert(leg.pair.to);
      if (leg.pair.to == rank_) ranks.insert(leg.pair.from);
    }
    return ranks;
  }

 private:
  struct Leg {
    DevicePair pair;
    std::size_t source;  ///< offsets, in the memory of each end
    std::size_t target;
    Word seed;
  };

  [[nodiscard]] std::vector<Message> messages() const {
    std::vector<Message> all;
    for (const auto& [pair, source, target, seed] : legs_) {
      for (const auto& [at, bytes] : {std::pair{std::size_t{0}, short_bytes}, {short_bytes, bytes_ - short_bytes}}) {
        const Pitch pitch = Pitch::packed({bytes});
        all.push_back(
            {{pair.from, memory_.get(), source + at, pitch}, {pair.to, memory_.get(), target + at, pitch}, {bytes}});
      }
    }
    return all;
  }

  [[nodiscard]] std::span<Word> words_at(std::size_t offset) const {
    return {host_.data<Word>() + (offset / sizeof(Word)), bytes_ / sizeof(Word)};
  }

  int rank_;
  std::size_t bytes_;
  std::vector<Leg> legs_;
  std::unique_ptr<TeamMemory> memory_;
  Buffer host_;  ///< a mirror of this rank's block
  std::unique_ptr<Exchange> exchange_;
  Stream stream_;
};

}  // namespace

CheckedTransport::CheckedTransport(std::shared_ptr<Members> members, std::shared_ptr<Transport> transport)
    : members_(std::move(members)), transport_(std::move(transport)) {}

std::string CheckedTransport::fault(std::span<const DevicePair> pairs) {
  std::set<DevicePair> fresh;
  for (const DevicePair pair : pairs) {
    if (pair.from != pair.to && !damage_.contains(pair)) fresh.insert(pair);
  }
  if (!fresh.empty()) members_->group->collectively("checking links", [&] { test({fresh.begin(), fresh.end()}); });
  for (const DevicePair pair : pairs) {
    if (pair.from == pair.to || damage_.at(pair).empty()) continue;
    const auto name = [&](int rank) { return fmt::format("rank {} on {}", rank, members_->all[rank].host); };
    return fmt::format("the link from {} to {} is corrupt under {} ({})", name(pair.from), name(pair.to), describe(),
                       damage_.at(pair));
  }
  return "";
}

void CheckedTransport::test(const std::vector<DevicePair>& pairs) {
  Rehearsal rehearsal(*members_, *transport_, pairs);
  std::string mine;
  try {
    mine = rehearsal.run();
  } catch (const Timeout& stall) {
    // Unwinding would free memory that the stuck transfers still use.
    members_->group->abort(fmt::format("a test of the links with rank {} under {} did not finish: {}",
                                       fmt::join(rehearsal.partners(), " and rank "), describe(), stall.what()));
  }
  std::vector<std::istringstream> reports;
  try {
    for (const std::string& lines : members_->group->all_gather_text(mine)) reports.emplace_back(lines);
  } catch (const Timeout&) {
    // The rank whose link is stuck times out at about the same moment. Its message names the link, so let it abort
    // first.
    std::this_thread::sleep_for(Seconds(2));
    throw;
  }
  for (const DevicePair pair : pairs) std::getline(reports[pair.to], damage_[pair]);
}

void CheckedTransport::require(std::span<const DevicePair> pairs) {
  if (const std::string found = fault(pairs); !found.empty()) throw Unavailable(found + "; choose another model");
}

std::unique_ptr<TeamMemory> CheckedTransport::allocate(std::span<const std::size_t> bytes) {
  return transport_->allocate(bytes);
}

std::unique_ptr<Exchange> CheckedTransport::prepare(std::span<const Message> messages) {
  std::vector<DevicePair> pairs;
  for (const Message& message : messages) pairs.push_back({message.from.device, message.to.device});
  require(pairs);
  return transport_->prepare(messages);
}

std::vector<double> CheckedTransport::all_gather(std::span<const double> mine) { return transport_->all_gather(mine); }

std::unique_ptr<Courier> CheckedTransport::make_courier() {
  std::unique_ptr<Courier> courier = transport_->make_courier();
  if (courier) require(all_pairs(members_->size()));
  return courier;
}

std::string CheckedTransport::describe() const { return transport_->describe(); }

}  // namespace yoke::detail
