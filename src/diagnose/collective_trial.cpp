#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/diagnose/collective_trial.hpp>
#include <yoke/runtime/copy.hpp>

#include "comm/members.hpp"

namespace yoke {
namespace {

using Word = std::uint32_t;

constexpr std::size_t piece_bytes = std::size_t{1} << 20;
constexpr std::size_t guard_bytes = 256;  ///< after each `receive` array; they must stay poisoned, to catch overruns
constexpr std::byte poison{0xa5};

/// Generates the test data. `of` gives the word-wise sum of some devices' `send` arrays, from an offset on. The data
/// has no period, however large the array.
class Pattern {
 public:
  std::span<const std::byte> of(int first_device, int devices, std::size_t offset, std::size_t bytes) {
    words_.assign((bytes / sizeof(Word)) + 2, 0);
    for (std::uint64_t device = first_device; std::cmp_less(device, first_device + devices); ++device) {
      for (std::uint64_t place = ((device + 1) << 48) + (offset / sizeof(Word)); Word& word : words_) {
        const std::uint64_t mixed = place++ * 0x9e3779b97f4a7c15;
        word += static_cast<Word>(((mixed ^ (mixed >> 32)) * 0xbf58476d1ce4e5b9) >> 32);
      }
    }
    return std::as_bytes(std::span(words_)).subspan(offset % sizeof(Word), bytes);
  }

 private:
  std::vector<Word> words_;
};

/// The bytes of each message. An all-reduce counts as a broadcast.
PairCounts message_sizes(const CollectiveTrial& trial, int devices) {
  const CollectiveKind kind = trial.kind.value_or(CollectiveKind::broadcast);
  if (trial.root < 0 || trial.root >= devices) {
    throw InputError(fmt::format("the root is device {}, but the team has devices 0 to {}", trial.root, devices - 1));
  }
  if (!trial.kind && trial.bytes % sizeof(Word) != 0) {
    throw InputError(fmt::format("an all-reduce of 32-bit integers needs a multiple of 4 bytes, not {}", trial.bytes));
  }
  if (trial.uneven_seed && kind == CollectiveKind::broadcast) {
    throw InputError("the messages of a broadcast or an all-reduce are of one size");
  }
  checked_product(
      std::array<std::int64_t, 3>{static_cast<std::int64_t>(std::min(trial.bytes, SIZE_MAX / 2)), devices, 16},
      "the bytes of the collective");
  std::mt19937_64 random(trial.uneven_seed.value_or(0));
  PairCounts sizes(devices);
  for (int from = 0; from < devices; ++from) {
    for (int to = 0; to < devices; ++to) {
      const bool all = kind == CollectiveKind::all_to_all;
      if (!all && (kind == CollectiveKind::gather ? to : from) != trial.root) continue;
      const std::size_t even = all ? (trial.bytes + to) / devices : trial.bytes;
      // A quarter of the messages are empty, and the rest scale with the cube of a uniform number. The mean factor is
      // 1.
      const double uniform = std::max(0.0, (static_cast<double>(random() % 4096) - 1024) / 3072);
      const double factor = 16.0 / 3 * uniform * uniform * uniform;
      sizes(from, to) = trial.uneven_seed ? static_cast<std::size_t>(factor * static_cast<double>(even)) : even;
    }
  }
  return sizes;
}

class Rig {
 public:
  Rig(const Team& team, const CollectiveTrial& trial)
      : team_(team), trial_(trial), sizes_(message_sizes(trial, team.size())), collectives_(team, trial.options) {
    team.processes().agree([&] {
      for (int local = 0; local < std::ssize(team.local_devices()); ++local) add_endpoint(local);
    });
  }

  [[nodiscard]] const Collectives& collectives() const { return collectives_; }
  [[nodiscard]] const PairCounts& sizes() const { return sizes_; }
  [[nodiscard]] bool is_modelled() const {
    return team_.processes().size() == 1 && team_.local_devices().front().info().modelled_time;
  }

  void poison_targets() const {
    for (const auto& [send, receive, stream] : endpoints_) {
      fill_bytes(receive.data(), poison, receive.size() + guard_bytes, stream);
      stream.sync();
    }
  }

  Seconds time() {
    team_.processes().enter("timing a collective");
    const Stream& first = endpoints_.front().stream;
    const Event start(first.device(), Event::Timing::on);
    const Event end(first.device(), Event::Timing::on);
    if (is_modelled()) first.record(start);
    const Stopwatch watch;
    run();
    for (const Endpoint<std::byte>& endpoint : endpoints_) endpoint.stream.sync();
    const Seconds mine = watch.elapsed();
    if (!is_modelled()) return std::ranges::max(team_.processes().all_gather_values<Seconds>({&mine, 1}));
    first.record(end);  // the host's modelled clock is now at the end of the slowest stream
    end.sync();
    return end.since(start);
  }

  [[nodiscard]] std::string find_fault() {
    std::string fault;
    for (int local = 0; fault.empty() && local < std::ssize(endpoints_); ++local) fault = find_fault(local);
    return detail::first_complaint(team_.processes(), fault);
  }

 private:
  [[nodiscard]] bool is_shared() const {
    return trial_.kind.value_or(CollectiveKind::broadcast) == CollectiveKind::broadcast;
  }

  void add_endpoint(int local) {
    const int device = team_.first_local() + local;
    const bool sends = !trial_.kind || device == trial_.root;
    const std::size_t send_bytes = is_shared() ? (sends ? trial_.bytes : 0) : sizes_.sent_by(device);
    const std::size_t receive_bytes = sizes_.received_by(device);
    std::byte* send = buffers_.emplace_back(collectives_.allocate(local, send_bytes)).data();
    std::byte* receive = buffers_.emplace_back(collectives_.allocate(local, receive_bytes + guard_bytes)).data();
    const Stream stream(team_.local_devices()[local]);
    endpoints_.push_back({{send, send_bytes}, {receive, receive_bytes}, stream});
    for (std::size_t done = 0; done < send_bytes; done += piece_bytes) {
      const std::span<const std::byte> piece = pattern_.of(device, 1, done, std::min(piece_bytes, send_bytes - done));
      copy(send + done, piece.data(), piece.size(), stream);
      stream.sync();
    }
  }

  void run() {
    if (!trial_.kind) {
      const std::size_t count = trial_.bytes / sizeof(Word);
      Endpoints<Word> words;
      for (const auto& [send, receive, stream] : endpoints_) {
        words.push_back({{reinterpret_cast<const Word*>(send.data()), count},
                         {reinterpret_cast<Word*>(receive.data()), count},
                         stream});
      }
      return collectives_.all_reduce(words, count);
    }
    std::vector<std::size_t> counts(team_.size());
    for (int other = 0; other < team_.size(); ++other) {
      counts[other] = std::max(sizes_(trial_.root, other), sizes_(other, trial_.root));
    }
    switch (*trial_.kind) {
      case CollectiveKind::all_to_all:
        return collectives_.all_to_all(endpoints_, sizes_);
      case CollectiveKind::scatter:
        return collectives_.scatter(endpoints_, trial_.root, counts);
      case CollectiveKind::gather:
        return collectives_.gather(endpoints_, trial_.root, counts);
      case CollectiveKind::broadcast:
        return collectives_.broadcast(endpoints_, trial_.root, trial_.bytes);
    }
  }

  std::string find_fault(int local) {
    const int to = team_.first_local() + local;
    const Endpoint<std::byte>& endpoint = endpoints_[local];
    std::vector<std::byte> arrived(piece_bytes);
    const std::byte* next = endpoint.receive.data();
    const auto matching = [&](std::span<const std::byte> expected) -> std::size_t {
      copy(arrived.data(), std::exchange(next, next + expected.size()), expected.size(), endpoint.stream);
      endpoint.stream.sync();
      if (std::memcmp(expected.data(), arrived.data(), expected.size()) == 0) return expected.size();
      return std::ranges::mismatch(expected, arrived).in1 - expected.begin();
    };
    for (int from = 0; from < team_.size(); ++from) {
      std::size_t offset = 0;
      for (int earlier = 0; earlier < to && !is_shared(); ++earlier) offset += sizes_(from, earlier);
      for (std::size_t done = 0; done < sizes_(from, to); done += piece_bytes) {
        const std::size_t bytes = std::min(piece_bytes, sizes_(from, to) - done);
        const std::size_t right = matching(trial_.kind ? pattern_.of(from, 1, offset + done, bytes)
                                                       : pattern_.of(0, team_.size(), done, bytes));
        if (right == bytes) continue;
        return fmt::format("byte {} of what device {} received {} is wrong; 'yoke check' tests the links", done + right,
                           to, trial_.kind ? fmt::format("from device {}", from) : "as the sum");
      }
    }
    if (matching(std::vector(guard_bytes, poison)) == guard_bytes) return "";
    return fmt::format("device {} was written past the end of its array", to);
  }

  const Team& team_;
  const CollectiveTrial& trial_;
  PairCounts sizes_;
  std::vector<Buffer> buffers_;  ///< outlive the work that uses them
  Collectives collectives_;
  Endpoints<std::byte> endpoints_;
  Pattern pattern_;
};

}  // namespace

CollectiveOutcome try_collective(const Team& team, const CollectiveTrial& trial) {
  if (trial.repeats < 1) throw InputError(fmt::format("a trial has at least one repeat, not {}", trial.repeats));
  CollectiveOutcome outcome;
  team.processes().collectively("trying a collective", [&] {
    Rig rig(team, trial);
    rig.time();
    rig.poison_targets();
    for (int repeat = 0; repeat < trial.repeats; ++repeat) outcome.times.push_back(rig.time());
    std::ranges::sort(outcome.times);
    outcome.fault = rig.find_fault();
    outcome.modelled = rig.is_modelled();
    for (int device = 0; device < team.size(); ++device) outcome.bytes += rig.sizes().received_by(device);
    const std::size_t scratch = rig.collectives().scratch_bytes();
    outcome.scratch_bytes = std::ranges::max(team.processes().all_gather_values<std::size_t>({&scratch, 1}));
    outcome.mechanism = rig.collectives().describe();
  });
  return outcome;
}

}  // namespace yoke
