// The tuner's choice and the untuned default, beside the best of an exhaustive search.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "relaxation/relaxation.hpp"
#include "stencil_support.hpp"

namespace yoke::bench {
namespace {

/// Keeps the benchmark out of the user's cache.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "yoke-tune-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw Error(fmt::format("cannot make the folder {}", path_));
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

template <class T, int N>
class TuneBench {
 public:
  TuneBench(const Context& context, const Index<N>& size)
      : context_(context),
        grid_(context.first_device(), size, {periodic}),
        u_(grid_, "u"),
        step_({apps::relaxation(grid_, u_, change_)}),
        title_(fmt::format("{} {}", to_string(grid_.domain().size, N), sizeof(T) == 4 ? "float" : "double")) {}

  void run() {
    const ScratchFolder cache;
    const auto choose = [&](Tune mode) {
      step_.configure(
          {.tune = {.mode = mode, .budget_seconds = context_.quick ? 0.1 : 2, .cache_folder = cache.path()}});
      const Stopwatch watch;
      step_.choose();
      return watch.elapsed().count();
    };
    const double search_seconds = choose(Tune::force);
    const std::string choice = step_.explain().tuning.choice;
    const Measured hit = measure([&] { return 1e3 * choose(Tune::automatic); }, 5);
    if (step_.explain().tuning.source != Tuning::Source::cached) throw Error("the tuner did not find its own entry");

    std::vector<std::string> finalists = fastest_of_all();
    finalists.insert(finalists.end(), {"model=auto", choice});
    const std::vector<Measured> rates = in_turns(finalists);
    const double best = std::ranges::max(rates, {}, &Measured::median).median;
    const std::string group = fmt::format("{}, tuned to {}", title_, choice);
    const auto report = [&](const char* name, const Measured& value, const char* unit, std::vector<Baseline> beside) {
      context_.report({.name = name, .value = value, .unit = unit, .baselines = std::move(beside), .group = group});
    };
    report("tuned", rates.back(), "GCell/s", {{"exhaustive", best}});
    report("untuned", rates[rates.size() - 2], "GCell/s", {{"exhaustive", best}});
    report("the search", {search_seconds}, "s", {});
    report("a cache hit", hit, "ms", {});
  }

 private:
  /// GCell/s over whole passes that take about that long, after one to warm up.
  double rate(const std::string& pin, double seconds) {
    step_.configure({.tune = {.pin = pin}});
    const int depth = step_.explain().depth;
    if (!std::exchange(randomised_, true)) randomise(u_, grid_.team());
    const double pass = step_.run(depth).seconds;
    const std::int64_t steps = depth * static_cast<std::int64_t>(context_.quick ? 1 : seconds / pass + 1);
    const bool graphs = pin.starts_with("model=p2p_graphs") && pass < seconds / 4;
    for (int buffer = 0; graphs && buffer < 2; ++buffer) step_.run(steps);  // each start captures graphs of its own
    return static_cast<double>(grid_.interior(1).cells() * steps) / step_.run(steps).seconds * 1e-9;
  }

  /// Times every combination once, with nothing pruned, and returns the best few.
  std::vector<std::string> fastest_of_all() {
    const bool gpu = context_.on_gpu();
    std::vector<std::pair<double, std::string>> timed;
    for (int depth = context_.quick ? 4 : 32; depth >= 1; depth -= depth > 8 ? (gpu ? 2 : 4) : 1) {
      step_.configure({.depth = depth, .tune = {Tune::off}});
      const int possible = step_.explain().depth;
      depth = std::min(depth, possible);
      for (const int tile : gpu ? std::vector{0, 25, 33, 50, 67, 100, 150, 200, 300, 400, 600, 800, 1200}
                                : std::vector{0, 25, 50, 200, 400}) {
        for (const std::string_view model : {"single_gpu", "p2p_graphs"}) {
          if ((gpu && depth == 1 && tile > 0) || (!gpu && model != "single_gpu")) continue;
          const std::string pin = fmt::format("model={} depth={} tile={}", model, depth, tile);
          timed.emplace_back(rate(pin, 0.002), pin);
        }
      }
    }
    std::ranges::sort(timed, std::greater{});
    std::vector<std::string> best(4);
    std::ranges::transform(std::span(timed).first(best.size()), best.begin(), [](auto& each) { return each.second; });
    return best;
  }

  /// Fresh samples, because the best of many single ones is partly luck.
  std::vector<Measured> in_turns(const std::vector<std::string>& pins) {
    constexpr int laps = 5;
    std::vector<std::vector<double>> samples(pins.size());
    for (int lap = 0; lap < laps; ++lap) {
      for (std::size_t turn = 0; turn < pins.size(); ++turn) {
        const std::size_t each = (turn + lap) % pins.size();
        samples[each].push_back(rate(pins[each], 0.015));
      }
    }
    std::vector<Measured> rates;
    for (std::vector<double>& each : samples) {
      std::ranges::sort(each);
      rates.push_back({each[laps / 2], (each.back() - each.front()) / each[laps / 2]});
    }
    return rates;
  }

  const Context& context_;
  Grid<N> grid_;
  Field<T> u_;
  Reduction<double> change_;
  Step step_;
  std::string title_;
  bool randomised_ = false;
};

}  // namespace

void bench_tune(const Context& context) {
  if (context.quick) return TuneBench<float, 2>(context, {64, 64}).run();
  TuneBench<float, 2>(context, {512, 512}).run();
  TuneBench<float, 2>(context, {2048, 2048}).run();
  TuneBench<float, 3>(context, {256, 256, 256}).run();
  if (!context.on_gpu()) return;
  TuneBench<double, 2>(context, {8192, 8192}).run();
  TuneBench<float, 2>(context, {16382, 16384}).run();
  TuneBench<float, 3>(context, {1024, 1024, 1024}).run();
}

}  // namespace yoke::bench
