#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include <fmt/core.h>

#include <yoke/plan/planner.hpp>

#include "draw/svg_canvas.hpp"
#include "plan/network.hpp"
#include "plan/strands.hpp"

namespace yoke {
namespace {

using detail::grey;
using detail::ink;
using detail::SvgCanvas;

constexpr double plan_width = 960;
constexpr double top = 96;

struct Band {
  double least;  ///< share of the cost
  std::string_view colour;
  std::string_view meaning;
};
constexpr std::array bands{Band{0.98, "#d1495b", "bottleneck"}, Band{0.75, "#edae49", "75% or more"},
                           Band{0.5, "#3d8fb0", "50% or more"}, Band{0, "#b4cfdb", "less"}};

std::string_view colour_of(double load, double cost) {
  return std::ranges::find_if(bands, [&](const Band& band) { return load >= band.least * cost; })->colour;
}

struct Point {
  double x = 0;
  double y = 0;
};

/// The devices in a ring, with an arrow for each hop in use.
class Ring {
 public:
  static constexpr double radius = 180;
  static constexpr Point centre{240, top + 30 + radius};

  explicit Ring(int devices) : devices_(devices), node_(std::min(19.0, 2.7 * radius / devices)) {}

  void draw_hop(SvgCanvas& canvas, int from, int to, std::string_view colour, double width) const {
    const Point a = place(from);
    const Point b = place(to);
    const double length = std::hypot(b.x - a.x, b.y - a.y);
    const Point along{(b.x - a.x) / length, (b.y - a.y) / length};
    // Each direction keeps to its own side.
    const auto at = [&](double distance, double aside) {
      const double side = (0.3 * node_) + aside;
      return fmt::format("{:.1f} {:.1f}", a.x + (along.x * distance) - (along.y * side),
                         a.y + (along.y * distance) + (along.x * side));
    };
    canvas.path(fmt::format("M{}L{}", at(0, 0), at(length, 0)), colour, width);
    if (devices_ > 16) return;
    const double tip = 0.68 * length;
    canvas.path(fmt::format("M{}L{}L{}", at(tip - 8, -4 - (width / 2)), at(tip, 0), at(tip - 8, 4 + (width / 2))),
                colour, 2);
  }

  void draw_devices(SvgCanvas& canvas, int root) const {
    for (int device = 0; device < devices_; ++device) {
      const auto [x, y] = place(device);
      canvas.box({x - node_, y - node_, 2 * node_, 2 * node_}, device == root ? "#1b7f4b" : "#323f4b", "none", node_);
      canvas.text(x, y, std::to_string(device), {.size = std::min(14.0, 1.1 * node_), .colour = "white", .bold = true});
    }
  }

 private:
  [[nodiscard]] Point place(int device) const {
    const double angle = 2 * std::numbers::pi * (device + 0.5) / devices_;
    return {centre.x + (radius * std::sin(angle)), centre.y - (radius * std::cos(angle))};
  }

  int devices_;
  double node_;
};

void draw_hops(SvgCanvas& canvas, const CollectivePlan& plan, const Machine& machine,
               const std::vector<LinkLoad>& links) {
  const detail::Network network(machine);
  std::map<std::string, double> loads;
  for (const LinkLoad& link : links) loads[link.name] = link.load;
  const auto traffic = detail::messages_by_hop(plan);
  double most = 0;
  for (const auto& [pair, messages] : traffic) most = std::max(most, messages);

  const Ring ring(plan.devices);
  const double widest = std::min(4.5, 400.0 / (plan.devices * plan.devices));
  for (const auto& [pair, messages] : traffic) {
    double load = 0;
    for (const int resource : network.hop(pair.first, pair.second).resources) {
      load = std::max(load, loads[network.resources()[resource].name()]);
    }
    ring.draw_hop(canvas, pair.first, pair.second, colour_of(load, links.front().load),
                  widest * std::max(messages / most, 0.15));
  }
  ring.draw_devices(canvas, plan.kind == CollectiveKind::all_to_all ? -1 : plan.root);
  canvas.text(24, top - 10, "Hops, as wide as their traffic", {.size = 13, .anchor = "start", .bold = true});
}

void draw_loads(SvgCanvas& canvas, const std::vector<LinkLoad>& links, double lower_bound) {
  constexpr std::size_t most_rows = 32;
  constexpr double left = 610;
  constexpr double full = 280;
  const std::size_t rows = std::min(links.size(), most_rows);
  const double pitch = std::min(26.0, 400.0 / static_cast<double>(rows));
  const double scale = full / std::max(links.front().load, lower_bound);
  canvas.text(500, top - 10,
              rows < links.size() ? fmt::format("Load on the busiest {} of {} links and ports", rows, links.size())
                                  : "Load on each link and port",
              {.size = 13, .anchor = "start", .bold = true});
  double y = top + 8;
  for (const LinkLoad& link : std::span(links).first(rows)) {
    const double middle = y + (pitch / 2);
    canvas.text(left - 8, middle, link.name, {.size = 10.5, .anchor = "end"});
    canvas.box({left, y + (0.12 * pitch), link.load * scale, 0.76 * pitch}, colour_of(link.load, links.front().load));
    canvas.text(left + full + 8, middle, fmt::format("{:.3g}", link.load),
                {.size = 10.5, .colour = grey, .anchor = "start"});
    y += pitch;
  }
  const double bound = left + (lower_bound * scale);
  canvas.path(fmt::format("M{:.1f} {:.1f}V{:.1f}", bound, top + 4, y + 6), ink, 1.2);
  canvas.text(bound, y + 16, "lower bound", {.size = 11});
}

}  // namespace

std::string to_svg(const CollectivePlan& plan, const Machine& machine, double lower_bound, std::string_view title) {
  const std::vector<LinkLoad> links = link_loads(plan, machine);
  SvgCanvas canvas;
  canvas.text(24, 28, title, {.size = 19, .anchor = "start", .bold = true});
  canvas.text(
      24, 54,
      fmt::format("Cost {:.4g}, lower bound {:.4g}, direct copies {:.4g}: modelled, in messages per NVLink lane",
                  plan_cost(plan, machine), lower_bound,
                  plan_cost(direct_plan(plan.kind, plan.devices, plan.root), machine)),
      {.size = 13, .colour = grey, .anchor = "start"});
  draw_hops(canvas, plan, machine, links);
  if (!links.empty()) draw_loads(canvas, links, lower_bound);
  for (double x = 24; const Band& band : bands) {
    canvas.box({x, top + 428, 14, 14}, band.colour, "none", 2);
    canvas.text(x + 20, top + 435, band.meaning, {.size = 11.5, .anchor = "start"});
    x += 112;
  }
  return canvas.document(plan_width, top + 462, title);
}

}  // namespace yoke
