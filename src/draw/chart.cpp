#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include <yoke/draw/chart.hpp>

#include "draw/svg_canvas.hpp"

namespace yoke {
namespace {

using detail::grey;
using detail::SvgBox;
using detail::SvgCanvas;

constexpr double page_width = 1040;
constexpr double margin = 28;
constexpr std::string_view pale = "#cbd2d9";
/// Okabe and Ito's palette, which colour-blind readers can tell apart.
constexpr std::array<std::string_view, 7> colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                  "#e69f00", "#56b4e9", "#1f2933"};

double drawable(double value) { return std::isfinite(value) && value > 0 ? value : 0; }

/// Four digits or so, and never an exponent for a large number.
std::string rounded(double value) { return value < 1000 ? fmt::format("{:.4g}", value) : fmt::format("{:.0f}", value); }

/// The axes of a scaling chart. x is logarithmic in the devices. y covers the data and 100%, in whole grid steps.
class Axes {
 public:
  Axes(const ScalingChart& chart, const SvgBox& frame) : frame_(frame) {
    double least = 0.95;
    double most = 1;
    for (const ScalingChart::Line& line : chart.lines) {
      for (const ScalingChart::Point& point : line.points) {
        counts_.insert(std::max(point.devices, 1));
        least = std::min(least, drawable(point.share));
        most = std::max(most, drawable(point.share));
      }
    }
    for (int turn = 0; most - least > 6 * step_; ++turn) step_ *= turn % 3 == 1 ? 2.5 : 2;
    first_step_ = std::floor(least / step_);
    steps_ = static_cast<int>(std::floor(most / step_) + 1 - first_step_);
  }

  [[nodiscard]] double x(int devices) const {
    constexpr double inset = 24;
    const double along = std::log2(std::max(devices, 1)) / std::log2(std::max(*counts_.rbegin(), 2));
    return frame_.x + inset + (along * (frame_.width - (2 * inset)));
  }
  [[nodiscard]] double y(double share) const {
    return bottom() - (((drawable(share) / step_) - first_step_) / steps_ * frame_.height);
  }

  void draw(SvgCanvas& canvas) const {
    for (int step = 0; step <= steps_; ++step) {
      const double share = (first_step_ + step) * step_;
      canvas.path(fmt::format("M{} {:.1f}h{}", frame_.x, y(share), frame_.width), pale, 0.6);
      canvas.text(frame_.x - 8, y(share), fmt::format("{:.0f}%", share * 100), {11, grey, "end"});
    }
    canvas.path(fmt::format("M{} {:.1f}h{}", frame_.x, y(1), frame_.width), grey, 1.2);
    for (const int count : counts_) canvas.text(x(count), bottom() + 14, std::to_string(count), {11, grey});
    canvas.text(frame_.x + (frame_.width / 2), bottom() + 30, "devices", {11, grey});
  }

 private:
  [[nodiscard]] double bottom() const { return frame_.y + frame_.height; }

  SvgBox frame_;
  std::set<int> counts_{1};
  double step_ = 0.01;
  double first_step_ = 0;
  int steps_ = 1;
};

/// Draws from the top down.
class Page {
 public:
  explicit Page(std::string_view title) : title_(title) { heading(title, 20); }

  void operator()(const BarChart& chart) {
    heading(chart.title, 14);
    std::map<std::string, double> longest;
    for (const BarChart::Row& row : chart.rows) {
      double& most = longest[row.unit];
      most = std::max(most, drawable(row.figure.value));
      for (const BarChart::Bar& baseline : row.baselines) most = std::max(most, drawable(baseline.value));
    }
    for (const BarChart::Row& row : chart.rows) draw(row, longest[row.unit] > 0 ? 330 / longest[row.unit] : 0);
  }

  void operator()(const ScalingChart& chart) {
    heading(chart.title, 14);
    const SvgBox frame{margin + 52, top_ + 6, 600, std::max(200.0, 20.0 * static_cast<double>(chart.lines.size() + 2))};
    const double legend_x = frame.x + frame.width + 24;
    double legend_y = frame.y + 6;
    canvas_.text(legend_x, legend_y, "100% is " + chart.baseline, {12, grey, "start"});
    if (std::ranges::any_of(chart.lines, &ScalingChart::Line::modelled)) {
      canvas_.box(frame, SvgCanvas::hatch);
      canvas_.text(legend_x, legend_y += 20, "MODELLED, NOT MEASURED", {12, colours[1], "start", true});
    }
    const Axes axes(chart, frame);
    axes.draw(canvas_);
    for (std::size_t number = 0; number < chart.lines.size(); ++number) {
      const ScalingChart::Line& line = chart.lines[number];
      const std::string_view colour = colours.at(number % colours.size());
      const bool round = number < colours.size();
      std::string path;
      for (const auto& [devices, share] : line.points) {
        path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', axes.x(devices), axes.y(share));
      }
      canvas_.path(path, colour, 2);
      for (const auto& [devices, share] : line.points)
        dot(axes.x(devices), axes.y(share), colour, round, line.modelled);
      dot(legend_x + 4, legend_y += 20, colour, round, line.modelled);
      canvas_.text(legend_x + 16, legend_y, line.label, {.anchor = "start"});
    }
    top_ = frame.y + frame.height + 36;
  }

  [[nodiscard]] std::string document() const { return canvas_.document(page_width, top_ + margin, title_); }

 private:
  void heading(std::string_view words, double size) {
    canvas_.text(margin, top_ + 28, words, {.size = size, .anchor = "start", .bold = true});
    top_ += 44;
  }

  void dot(double x, double y, std::string_view colour, bool round, bool hollow) {
    canvas_.box({x - 4, y - 4, 8, 8}, hollow ? "white" : colour, colour, round ? 4 : 0);
  }

  void draw(const BarChart::Row& row, double pixels_per_unit) {
    constexpr double left = 400;
    const double length = drawable(row.figure.value) * pixels_per_unit;
    canvas_.text(left - 10, top_ + 7, row.figure.label, {.anchor = "end"});
    canvas_.box({left, top_ + 1, length, 12}, row.modelled ? SvgCanvas::hatch : colours[0], colours[0]);
    std::string words = fmt::format("{} {}{}", rounded(row.figure.value), row.unit, row.modelled ? ", modelled" : "");
    if (!row.baselines.empty()) words += fmt::format(" ({:.3g}×)", row.figure.value / row.baselines.front().value);
    canvas_.text(left + length + 6, top_ + 7, words, {.size = 11, .anchor = "start"});
    top_ += 14;
    for (const auto& [label, value] : row.baselines) {
      const double baseline_length = drawable(value) * pixels_per_unit;
      canvas_.box({left, top_ + 2, baseline_length, 6}, pale);
      canvas_.text(left + baseline_length + 6, top_ + 5, fmt::format("{} {}", rounded(value), label),
                   {9, grey, "start"});
      top_ += 10;
    }
    top_ += 5;
  }

  std::string_view title_;
  SvgCanvas canvas_;
  double top_ = 8;
};

}  // namespace

std::string to_svg(std::span<const Chart> charts, std::string_view title) {
  Page page(title);
  for (const Chart& chart : charts) std::visit(page, chart);
  return page.document();
}

}  // namespace yoke
