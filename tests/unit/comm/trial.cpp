#include <algorithm>
#include <array>
#include <barrier>
#include <cstring>
#include <exception>
#include <random>
#include <thread>

#include <fmt/core.h>

#include <yoke/comm/detail/transport.hpp>
#include <yoke/runtime/detail/launch.hpp>
#include <yoke/runtime/memory.hpp>

#include "unit/comm/trial.hpp"

namespace yoke::test {
namespace {

using detail::Message;
using detail::Place;

constexpr std::byte poison{0xA5};

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

 private:
  std::mt19937_64 engine_;
};

/// One memory. Each device's block holds its sources, and after them its targets.
struct Field {
  std::vector<std::size_t> source_bytes;
  std::vector<std::size_t> target_bytes;
  std::unique_ptr<detail::TeamMemory> memory;
};

/// One exchange, and the memories that it moves.
struct Side {
  std::vector<Field> fields;
  std::vector<Message> messages;
  std::unique_ptr<detail::Exchange> exchange;
};

std::vector<DevicePair> random_pairs(int devices, bool symmetric, Random& random) {
  const int idle = devices > 2 && random.one_in(2) ? static_cast<int>(random.below(devices)) : -1;
  std::vector<DevicePair> pairs;
  for (int from = 0; from < devices; ++from) {
    for (int to = symmetric ? from : 0; to < devices; ++to) {
      if (from == idle || to == idle || (!pairs.empty() && random.one_in(3))) continue;
      pairs.push_back({from, to});
      if (symmetric && from != to) pairs.push_back({to, from});
    }
  }
  return pairs;
}

Extent random_extent(std::size_t unit, Random& random) {
  if (random.one_in(12)) return {0};
  if (random.one_in(3)) return {unit * (1 + random.below(60'000 / unit))};
  return {unit * (1 + random.below(12)), 1 + random.below(20), 1 + random.below(4)};
}

/// Makes room for a box at the end of a zone, after a gap that must stay untouched.
Place add_box(int device, std::size_t& zone_bytes, const Extent& extent, std::size_t unit, Random& random) {
  const std::size_t row = extent.row_bytes + (unit * random.below(3));
  const Pitch pitch{row, row * (extent.rows + random.below(2))};
  const std::size_t offset = ((zone_bytes / unit) + 1 + random.below(3)) * unit;
  zone_bytes = offset + (pitch.plane * extent.planes) + 1;
  return {.device = device, .offset = offset, .pitch = pitch};
}

Side make_side(int devices, detail::Transport& transport, const std::vector<DevicePair>& pairs, Random& random) {
  Side side;
  side.fields.resize(1 + random.below(3));
  for (Field& field : side.fields) field.source_bytes = field.target_bytes = std::vector<std::size_t>(devices);
  std::vector<std::array<Field*, 2>> ends;
  for (const DevicePair pair : pairs) {
    for (std::size_t count = 1 + random.below(4), i = 0; i < count; ++i) {
      const std::size_t unit = std::size_t{1} << (2 * random.below(3));
      const Extent extent = i == 0 ? Extent{unit * (1 + random.below(2000))} : random_extent(unit, random);
      Field& from = side.fields[random.below(side.fields.size())];
      Field& to = side.fields[random.below(side.fields.size())];
      side.messages.push_back({add_box(pair.from, from.source_bytes[pair.from], extent, unit, random),
                               add_box(pair.to, to.target_bytes[pair.to], extent, unit, random), extent});
      ends.push_back({&from, &to});
    }
  }
  for (Field& field : side.fields) {
    std::vector<std::size_t> bytes;
    for (int device = 0; device < devices; ++device) {
      field.source_bytes[device] = (field.source_bytes[device] + 15) / 16 * 16;
      bytes.push_back(field.source_bytes[device] + field.target_bytes[device]);
    }
    field.memory = transport.allocate(bytes);
  }
  for (std::size_t i = 0; i < ends.size(); ++i) {
    Message& message = side.messages[i];
    message.from.memory = ends[i][0]->memory.get();
    message.to.memory = ends[i][1]->memory.get();
    message.to.offset += ends[i][1]->source_bytes[message.to.device];
  }
  side.exchange = transport.prepare(side.messages);
  return side;
}

/// The host never waits between rounds, so a missing wait in the transport shows as another round's data.
class Run {
 public:
  Run(const Team& team, detail::Transport& transport, const Trial& trial) : team_(team), trial_(trial) {
    Random random(trial.seed);
    const auto pairs = trial.pairs.empty() ? random_pairs(team.size(), !trial.opened, random) : trial.pairs;
    for (int i = trial.opened ? 1 : 2; i > 0; --i) sides_.push_back(make_side(team.size(), transport, pairs, random));

    std::size_t largest = 0;
    for (const Side& side : sides_) {
      for (const Field& field : side.fields) largest = std::max(largest, std::ranges::max(field.source_bytes));
    }
    const std::size_t words = ((largest + noise_spread) / 8) + 1;
    noise_ = Buffer(team.local_devices()[0], words * 8, MemoryKind::pinned);
    std::generate_n(noise_.data<std::uint64_t>(), words, std::mt19937_64(trial.seed));

    for (const Device& device : team.local_devices()) streams_.emplace_back(device);
    for (int local = 0; local < locals(); ++local) {
      std::size_t bytes = 0;
      for (int round = 0; round < trial.rounds; ++round) {
        for (const Field& field : side_of(round).fields) bytes += field.target_bytes[team.first_local() + local];
      }
      results_.push_back({Buffer(team.local_devices()[local], bytes, MemoryKind::pinned)});
      for (const Side& side : sides_) poison_targets(side, local);
    }
    finish();
  }

  void issue_from_one_thread() {
    for (int round = 0; round < trial_.rounds; ++round) {
      for (const auto phase : phases) {
        for (int local = 0; local < locals(); ++local) (this->*phase)(round, local);
      }
    }
  }

  void issue_from_threads() {
    std::barrier barrier(locals());
    std::vector<std::exception_ptr> errors(locals());
    const auto drive = [&](int local) {
      try {
        for (int round = 0; round < trial_.rounds; ++round) {
          for (const auto phase : phases) {
            (this->*phase)(round, local);
            if (phase == &Run::send || (phase == &Run::open && trial_.opened)) barrier.arrive_and_wait();
          }
        }
      } catch (...) {
        errors[local] = std::current_exception();
        barrier.arrive_and_drop();
      }
    };
    {
      std::vector<std::jthread> threads;
      for (int local = 1; local < locals(); ++local) threads.emplace_back(drive, local);
      drive(0);
    }
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  void issue_as_graph() {
    const Stream& origin = streams_.front();
    const auto others = std::span(streams_).subspan(1);
    const auto graph = detail::capture(origin, [&] {
      for (const Stream& stream : others) stream.wait(origin.record());
      issue_from_one_thread();
      for (const Stream& stream : others) origin.wait(stream.record());
    });
    graph->launch();
    origin.sync();
    for (const Results& results : results_) std::fill_n(results.buffer.data(), results.used, poison);
    graph->launch();
    origin.sync();
  }

  void finish() {
    for (const Stream& stream : streams_) stream.sync();
    team_.processes().enter("the end of a trial's work");
  }

  [[nodiscard]] std::string first_difference() const {
    for (int local = 0; local < locals(); ++local) {
      const int device = team_.first_local() + local;
      const std::byte* got = results_[local].buffer.data();
      for (int round = 0; round < trial_.rounds; ++round) {
        for (const Field& field : side_of(round).fields) {
          const std::vector<std::byte> wanted = expected_targets(round, field, device);
          if (!std::equal(wanted.begin(), wanted.end(), got)) {
            const auto at = std::mismatch(wanted.begin(), wanted.end(), got).first - wanted.begin();
            return fmt::format("device {}, round {}: target byte {} of {} is {:#x}, not {:#x}", device, round, at,
                               wanted.size(), static_cast<int>(got[at]), static_cast<int>(wanted[at]));
          }
          got += wanted.size();
        }
      }
    }
    return "";
  }

 private:
  struct Results {
    Buffer buffer;
    std::size_t used = 0;
  };

  static constexpr std::size_t noise_spread = 65521;

  [[nodiscard]] int locals() const { return static_cast<int>(streams_.size()); }
  [[nodiscard]] const Side& side_of(int round) const { return sides_[round % sides_.size()]; }

  /// Each round, field and device gets its sources from a different start in the noise.
  [[nodiscard]] const std::byte* sources(int round, const detail::TeamMemory* memory, int device) const {
    const std::vector<Field>& fields = side_of(round).fields;
    const auto index =
        std::ranges::find(fields, memory, [](const Field& f) { return f.memory.get(); }) - fields.begin();
    return noise_.data() + ((((((round * 4) + index) * 32) + device) * 7) % noise_spread);
  }

  [[nodiscard]] std::vector<std::byte> expected_targets(int round, const Field& field, int device) const {
    std::vector<std::byte> targets(field.target_bytes[device], poison);
    for (const auto& [from, to, extent] : side_of(round).messages) {
      if (to.memory != field.memory.get() || to.device != device) continue;
      const std::byte* source = sources(round, from.memory, from.device) + from.offset;
      std::byte* target = &targets[to.offset - field.source_bytes[device]];
      for (std::size_t z = 0; z < extent.planes; ++z) {
        for (std::size_t y = 0; y < extent.rows; ++y) {
          std::memcpy(target + (z * to.pitch.plane) + (y * to.pitch.row),
                      source + (z * from.pitch.plane) + (y * from.pitch.row), extent.row_bytes);
        }
      }
    }
    return targets;
  }

  void poison_targets(const Side& side, int local) {
    const int device = team_.first_local() + local;
    for (const Field& field : side.fields) {
      fill_bytes(field.memory->data(local) + field.source_bytes[device], poison, field.target_bytes[device],
                 streams_[local]);
    }
  }

  void open(int round, int local) {
    if (!trial_.opened) return;
    poison_targets(side_of(round), local);
    if (trial_.omit != Omit::open) side_of(round).exchange->open(local, streams_[local]);
  }

  void send(int round, int local) {
    const int device = team_.first_local() + local;
    for (const Field& field : side_of(round).fields) {
      copy(field.memory->data(local), sources(round, field.memory.get(), device), field.source_bytes[device],
           streams_[local]);
    }
    side_of(round).exchange->send(local, streams_[local]);
  }

  void receive(int round, int local) {
    if (trial_.omit != Omit::receive) side_of(round).exchange->receive(local, streams_[local]);
    const int device = team_.first_local() + local;
    Results& results = results_[local];
    for (const Field& field : side_of(round).fields) {
      copy(results.buffer.data() + results.used, field.memory->data(local) + field.source_bytes[device],
           field.target_bytes[device], streams_[local]);
      results.used += field.target_bytes[device];
    }
  }

  static constexpr std::array phases{&Run::open, &Run::send, &Run::receive};

  const Team& team_;
  const Trial& trial_;
  std::vector<Side> sides_;
  Buffer noise_;
  std::vector<Results> results_;
  std::vector<Stream> streams_;  // last, so that they finish before the memory goes
};

}  // namespace

std::string run_trial(const Team& team, detail::Transport& transport, const Trial& trial) {
  std::string difference;
  team.processes().collectively("a trial", [&] {
    Run run(team, transport, trial);
    if (trial.issue == Issue::one_thread) run.issue_from_one_thread();
    if (trial.issue == Issue::thread_per_device) run.issue_from_threads();
    if (trial.issue == Issue::graph) run.issue_as_graph();
    run.finish();
    difference = run.first_difference();
  });
  return difference;
}

}  // namespace yoke::test
