#include <algorithm>

#include <fmt/core.h>

#include "bench_charts.hpp"

namespace yoke::cli {
namespace {

using Figures = std::span<const bench::Figure>;

BarChart bars(const std::string& title, Figures figures) {
  BarChart chart{title};
  for (const bench::Figure& figure : figures) {
    chart.rows.push_back({{figure.name, figure.value.median}, figure.unit, {}, figure.modelled});
    for (const auto& [name, value] : figure.baselines) chart.rows.back().baselines.push_back({name, value});
  }
  return chart;
}

/// Each point is a share of its own first baseline, which takes the drift of the clock out of the lines.
ScalingChart lines(const std::string& title, Figures figures) {
  ScalingChart chart{title, figures.front().baselines.at(0).name};
  for (const bench::Figure& figure : figures) {
    auto line = std::ranges::find(chart.lines, figure.name, &ScalingChart::Line::label);
    if (line == chart.lines.end()) line = chart.lines.insert(line, {figure.name, {}, figure.modelled});
    line->points.push_back({figure.devices, figure.value.median / figure.baselines.at(0).value});
  }
  return chart;
}

}  // namespace

void add_charts(std::vector<Chart>& charts, const bench::Benchmark& benchmark, Figures figures) {
  while (!figures.empty()) {
    const bench::Figure& first = figures.front();
    const auto is_apart = [&](const bench::Figure& figure) { return figure.group != first.group; };
    const Figures group(figures.begin(), std::ranges::find_if(figures, is_apart));
    const std::string title =
        fmt::format("{}: {}", benchmark.name, first.group.empty() ? benchmark.summary : std::string_view(first.group));
    charts.push_back(first.devices > 0 ? Chart(lines(title, group)) : Chart(bars(title, group)));
    figures = figures.subspan(group.size());
  }
}

}  // namespace yoke::cli
