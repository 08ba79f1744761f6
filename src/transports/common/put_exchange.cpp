#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/size.hpp>

#include "runtime/upload.hpp"
#include "transports/common/put_exchange.hpp"

namespace yoke::detail {
namespace {

constexpr int no_rank = -1;
constexpr std::size_t flag_bytes = sizeof(std::uint64_t);

Buffer make_alarm_word(const Device& device) {
  Buffer word(device, sizeof(int), MemoryKind::pinned);
  *word.data<int>() = no_rank;
  return word;
}

/// Describes the flags as messages, so that the transport connects them like the data. Word r of a rank's scratch is
/// the flag that rank r writes. Every pair gets a flag in both directions, even if its data goes only one way.
std::vector<Message> flag_messages(std::span<const Message> messages, const TeamMemory* scratch, int ranks,
                                   bool meet_all) {
  std::set<DevicePair> pairs;
  for (const auto& [from, to, extent] : messages) pairs.insert({{from.device, to.device}, {to.device, from.device}});
  for (int i = 0; meet_all && i < ranks * ranks; ++i) pairs.insert({i / ranks, i % ranks});
  std::vector<Message> flags;
  flags.reserve(pairs.size());
  for (const auto [from, to] : pairs) {
    flags.push_back({{from, scratch, to * flag_bytes}, {to, scratch, from * flag_bytes}, {flag_bytes}});
  }
  return flags;
}

/// Cuts this rank's outgoing parcels into puts, one for each block. They are small enough to spread one halo over the
/// whole GPU.
std::vector<Put> cut_into_puts(std::span<const Message> parcels, int rank, const PutLink& link) {
  constexpr std::size_t least_piece = std::size_t{2} * 16 * put_threads;
  constexpr std::size_t most_pieces = 4096;
  std::vector<Put> puts;
  for (const auto& [from, to, extent] : parcels) {
    if (from.device != rank) continue;
    const std::size_t piece = round_up(ceil_div(extent.bytes(), most_pieces), least_piece);
    for (std::size_t at = 0; at < extent.bytes(); at += piece) {
      puts.push_back(
          {link.remote_address(to) + at, address(from, rank) + at, std::min(piece, extent.bytes() - at), to.device});
    }
  }
  return puts;
}

// `open` and `send` launch the same kernel, without and with puts. It tells every partner that this rank has reached
// this step, and waits until they all have. After `open`, the partners' targets are therefore free, and after `send`,
// their data has arrived here. That leaves only the unpacking for `receive`.
class PutExchange final : public Exchange {
 public:
  PutExchange(const Members& members, std::span<const Message> messages, const PutLink& link,
              std::shared_ptr<AlarmWatch> watch)
      : packing_(messages, members.size(), link.allocate, {.header_bytes = members.size() * flag_bytes}),
        parcels_(packing_, members.first_local()),
        launch_(link.launch),
        watch_(std::move(watch)) {
    const int rank = members.first_local();
    const std::vector<Message> flags = flag_messages(messages, packing_.scratch.get(), members.size(), link.meet_all);
    std::vector<Message> everything = packing_.parcels;
    everything.insert(everything.end(), flags.begin(), flags.end());
    link.connect(everything);

    std::vector<Partner> partners;
    for (const auto& [from, to, extent] : flags) {
      if (from.device != rank) continue;
      partners.push_back({reinterpret_cast<std::uint64_t*>(link.remote_address(to)),
                          reinterpret_cast<std::uint64_t*>(address(from, rank)), to.device});
    }
    // `agree` is also a barrier, so no partner's signal can arrive before the flags have been cleared.
    members.group->agree([&] {
      const Stream stream(members.local.front());
      fill_bytes(packing_.scratch->data(0), std::byte{0}, members.size() * flag_bytes, stream);
      puts_ = upload(cut_into_puts(packing_.parcels, rank, link), stream);
      partners_ = upload(partners, stream);
      finished_blocks_ = upload(std::vector{0U}, stream);
    });
  }

  void open(int /*local*/, const Stream& stream) override { step(0, stream); }

  void send(int /*local*/, const Stream& stream) override {
    copy_by_kernel(parcels_.packs, stream);
    step(puts_.size_bytes() / sizeof(Put), stream);
  }

  void receive(int /*local*/, const Stream& stream) override { copy_by_kernel(parcels_.unpacks, stream); }

 private:
  void step(std::size_t put_count, const Stream& stream) {
    if (partners_.size_bytes() == 0) return;
    launch_({.puts = puts_.data<Put>(),
             .put_count = static_cast<unsigned>(put_count),
             .partners = partners_.data<Partner>(),
             .partner_count = static_cast<unsigned>(partners_.size_bytes() / sizeof(Partner)),
             .finished_blocks = finished_blocks_.data<unsigned>(),
             .step = ++step_,
             .alarm = watch_->alarm()},
            stream);
  }

  Packing packing_;
  RankParcels parcels_;
  decltype(PutLink::launch) launch_;
  std::shared_ptr<AlarmWatch> watch_;
  Buffer puts_;
  Buffer partners_;
  Buffer finished_blocks_;
  std::uint64_t step_ = 0;
};

}  // namespace

AlarmWatch::AlarmWatch(const Members& members)
    : silent_rank_(make_alarm_word(members.local.front())),
      watchdog_([word = silent_rank_.data<int>(), rank = members.first_local()] {
        const int silent = std::atomic_ref(*word).load();
        return silent == no_rank ? "" : describe_stall(rank, fmt::format("the flag of rank {}", silent));
      }) {}

Alarm AlarmWatch::alarm() const {
  constexpr double longest_ns = 1e19;
  return {static_cast<std::uint64_t>(std::min(kernel_timeout().count() * 1e9, longest_ns)), silent_rank_.data<int>()};
}

std::unique_ptr<Exchange> make_put_exchange(const Members& members, std::span<const Message> messages,
                                            const PutLink& link, std::shared_ptr<AlarmWatch> watch) {
  return std::make_unique<PutExchange>(members, messages, link, std::move(watch));
}

}  // namespace yoke::detail
