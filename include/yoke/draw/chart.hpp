#pragma once

// For the yoke command and its benchmarks. Like `detail`, this may change in any release.

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace yoke {

/// Figures beside their baselines. Rows of one unit share a scale.
struct BarChart {
  struct Bar {
    std::string label;
    double value = 0;
  };
  struct Row {
    Bar figure;
    std::string unit;
    std::vector<Bar> baselines;
    bool modelled = false;
  };

  std::string title;
  std::vector<Row> rows;
};

/// Speed as a share of a baseline, over the number of devices.
struct ScalingChart {
  struct Point {
    int devices = 1;
    double share = 0;
  };
  struct Line {
    std::string label;
    std::vector<Point> points;
    bool modelled = false;
  };

  std::string title;
  std::string baseline;
  std::vector<Line> lines;
};

using Chart = std::variant<BarChart, ScalingChart>;

/// One drawing of the charts, each below the last. What is modelled is hatched, and says so.
std::string to_svg(std::span<const Chart> charts, std::string_view title);

}  // namespace yoke
