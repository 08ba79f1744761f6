// Every figure is the wall time of one whole call, on keys that are already on the devices unless it says otherwise.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>
#include <yoke/table.hpp>

#include "bench.hpp"
#include "table_rows.hpp"

namespace yoke::bench {
namespace {

/// Rows dealt evenly to the local devices, and a table with room for just so many.
template <class Word>
class Trial {
 public:
  Trial(const Team& team, std::size_t rows, bool skewed = false)
      : each_(rows / team.size()), rows_(each_ * team.size()), map_(team, {.capacity = rows_}) {
    for (std::size_t first = 0; const Device& device : team.local_devices()) {
      Word* keys = memory_.emplace_back(device, 3 * each_ * sizeof(Word)).template data<Word>();
      make_rows(device, keys, keys + each_, first, each_, skewed);
      first += each_;
    }
  }

  /// Inserts the rows from `first` of each device on, into a table that holds the earlier ones.
  Measured insert(bool second_half = false, bool with_outcomes = false) {
    const std::size_t first = second_half ? each_ / 2 : 0;
    const std::size_t count = each_ - first;
    const auto outcomes = column<Insertion>(2, 0, count);
    return rate(
        count,
        [&] {
          map_.clear();
          map_.insert(column(0, 0, first), column(1, 0, first));
        },
        [&] {
          const auto done = map_.insert(column(0, first, count), column(1, first, count),
                                        with_outcomes ? Arrays<Insertion>(outcomes) : Arrays<Insertion>());
          if (done.new_keys != count * memory_.size()) throw Error("the benchmark's table lost keys");
        });
  }

  /// Fills the table of one device by many small calls.
  Measured insert_in_batches(std::size_t batch) {
    const auto fill = [&] {
      for (std::size_t first = 0; first < each_; first += batch)
        map_.insert(column(0, first, batch), column(1, first, batch));
      if (map_.size() != rows_) throw Error("the benchmark's table lost keys");
    };
    return rate(each_, [&] { map_.clear(); }, fill);
  }

  /// Inserts the rows of one device from `host`, which has room for them. Without overlap, the rate would be that of
  /// the last baseline.
  Figure stream_from(const Device& device, Word* host, std::string_view kind) {
    const Stream stream(device);
    Word* rows = memory_[0].template data<Word>();
    const auto move = [&](Word* to, const Word* from, std::size_t first, std::size_t count) {
      for (const std::size_t at : {first, each_ + first}) copy(to + at, from + at, count * sizeof(Word), stream);
      stream.sync();
    };
    const auto in_turn = [&] {
      constexpr std::size_t batch = std::size_t{1} << 23;  // as the table's own are
      for (std::size_t first = 0; first < each_; first += batch) {
        const std::size_t count = std::min(batch, each_ - first);
        move(rows, host, first, count);
        map_.insert(column(0, first, count), column(1, first, count));
      }
    };
    const auto clear = [&] { map_.clear(); };
    move(host, rows, 0, each_);
    return {fmt::format("{0}+{0} bits: insert from {1} host memory", 8 * sizeof(Word), kind),
            rate(each_, clear, [&] { map_.insert({host, each_}, {host + each_, each_}); }),
            "G/s",
            {{"the bare upload", rate(each_, clear, [&] { move(rows, host, 0, each_); }).median},
             {"upload and insertion in turn", rate(each_, clear, in_turn).median}}};
  }

  Measured find() {
    return rate(each_, [] {}, [&] { map_.find(column(0, 0, each_), column(2, 0, each_)); });
  }

  Measured count() {
    return rate(each_, [&] { map_.clear(); }, [&] { map_.increment(column(0, 0, each_)); });
  }

  [[nodiscard]] double scratch_per_row() const { return static_cast<double>(map_.scratch_bytes()) / each_; }

 private:
  /// 0 for the keys, 1 for the values, 2 for results.
  template <class T = Word>
  [[nodiscard]] std::vector<std::span<T>> column(int which, std::size_t first, std::size_t count) const {
    std::vector<std::span<T>> parts;
    parts.reserve(memory_.size());
    for (const Buffer& buffer : memory_) {
      parts.emplace_back(reinterpret_cast<T*>(buffer.data<Word>() + which * each_) + first, count);
    }
    return parts;
  }

  Measured rate(std::size_t each, const std::function<void()>& set_up, const std::function<void()>& work) const {
    const auto sample = [&] {
      set_up();
      const Stopwatch watch;
      work();
      return each * memory_.size() / watch.elapsed().count() * 1e-9;
    };
    return measure(sample, 5);
  }

  std::size_t each_;
  std::size_t rows_;
  Map<Word, Word> map_;
  std::vector<Buffer> memory_;
};

/// Returns the rate of insertion into an empty table.
template <class Word>
double bench_width(const Context& context, std::size_t rows) {
  const auto report = [&](std::string_view name, const Measured& value, std::vector<Baseline> baselines = {}) {
    context.report({fmt::format("{0}+{0} bits: {1}", 8 * sizeof(Word), name), value, "G/s", std::move(baselines)});
  };
  Trial<Word> trial(context.first_device(), rows);
  const Measured empty = trial.insert();
  report("insert into an empty table", empty);
  context.report({"  its scratch memory", {trial.scratch_per_row()}, "B/key"});
  report("insert into an empty table, with outcomes", trial.insert(false, true));
  report("insert the second half", trial.insert(true));
  report(fmt::format("insert in batches of {}", rows / 128), trial.insert_in_batches(rows / 128));
  report("find, all hits", trial.find());
  report("count, with half the keys equal", Trial<Word>(context.first_device(), rows, true).count(),
         {{"all different", trial.count().median}});
  return empty.median;
}

void bench_streaming(const Context& context, std::size_t rows) {
  using Word = std::uint32_t;
  Trial<Word> trial(context.first_device(), rows);
  const Buffer pinned(context.device(), 2 * rows * sizeof(Word), MemoryKind::pinned);
  context.report(trial.stream_from(context.device(), pinned.data<Word>(), "pinned"));
  context.report(trial.stream_from(context.device(), std::vector<Word>(2 * rows).data(), "ordinary"));
}

}  // namespace

void bench_table(const Context& context) {
  const std::size_t rows = std::size_t{1} << (context.quick ? 14 : context.on_gpu() ? 27 : 23);
  const double one_device = bench_width<std::uint32_t>(context, rows);
  bench_width<std::uint64_t>(context, rows);
  if (context.device().info().modelled_time) return;
  context.report({"32+32 bits: insert on 4 partitions, with the exchange",
                  Trial<std::uint32_t>(context.first_device(4), rows).insert(),
                  "G/s",
                  {{"one device", one_device}}});
  if (context.on_gpu() || context.quick) bench_streaming(context, rows);  // a CPU reads host memory where it is
}

}  // namespace yoke::bench
