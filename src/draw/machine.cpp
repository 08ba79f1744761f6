#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include <fmt/format.h>

#include <yoke/topology/render.hpp>

#include "draw/svg_canvas.hpp"
#include "topology/groups.hpp"
#include "topology/legend.hpp"

namespace yoke {
namespace {

using detail::grey;
using detail::ink;
using detail::SvgBox;
using detail::SvgCanvas;

constexpr double machine_margin = 28;
constexpr double body_top = 92;
constexpr std::string_view wire = "#9aa5b1";
constexpr std::string_view dark_green = "#1b7f4b";

/// Fabric links are green, darker with more lanes. PCIe is blue, paler with distance.
class Palette {
 public:
  explicit Palette(const detail::Legend& legend) {
    for (const auto& entry : legend.entries) most_lanes_ = std::max(most_lanes_, entry.link.lanes);
  }

  [[nodiscard]] std::string_view fill(const Link& link) const {
    constexpr std::array<std::string_view, 4> greens{"#9bd8b2", "#6cc391", "#3da26b", dark_green};
    constexpr std::array blues{"#7fb2e5", "#9fc5ec", "#bdd7f2", "#d6e6f7", "#e9edf2"};
    if (is_fabric(link.kind)) return greens.at((std::max(4 * link.lanes, 1) - 1) / most_lanes_);
    if (link.kind == LinkKind::local) return "#d9ccf0";
    return blues.at(static_cast<std::size_t>(link.kind) - static_cast<std::size_t>(LinkKind::pix));
  }
  [[nodiscard]] std::string_view letters(const Link& link) const {
    return 2 * link.lanes > most_lanes_ ? "white" : ink;
  }

 private:
  int most_lanes_ = 1;
};

/// The step between labelled devices, so that labels that need `room` do not collide when devices are `pitch` apart.
int numbering_step(double pitch, double room) {
  int step = 1;
  while (step * pitch < room) step *= 2;
  return step;
}

/// The devices in a row, with their fabric above and their PCIe tree below.
class Diagram {
 public:
  Diagram(const Machine& machine, const Palette& palette)
      : machine_(&machine),
        palette_(&palette),
        sockets_(machine.sockets()),
        physical_(detail::connected_groups(machine.size(),
                                           [&](int a, int b) { return machine.link(a, b).kind == LinkKind::local; })),
        order_(machine.size()),
        pitch_(std::min({120.0, std::max(600.0 / machine.size(), 44.0), 1008.0 / machine.size()})) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](int device) {
      return std::tuple(sockets_[device], machine.device(device).pcie_switch, physical_[device], device);
    });
    const bool has_fabric = std::ranges::any_of(order_, [&](int device) { return machine.port_lanes(device) > 0; });
    const double fabric_height = machine.switched() ? 110 : std::min(0.3 * width(), 170.0);
    row_top_ = body_top + (has_fabric ? fabric_height : 16);
  }

  [[nodiscard]] double width() const { return pitch_ * machine_->size(); }
  [[nodiscard]] double bottom() const { return socket_top() + 56; }

  void draw(SvgCanvas& canvas) const {
    draw_pcie_tree(canvas);
    if (machine_->switched()) {
      draw_switches(canvas);
    } else {
      draw_arcs(canvas);
    }
    draw_devices(canvas);
  }

 private:
  static constexpr double row_height = 40;
  static constexpr int max_arcs = 3000;

  [[nodiscard]] double centre(double position) const { return machine_margin + ((position + 0.5) * pitch_); }
  [[nodiscard]] double socket_top() const { return row_top_ + row_height + 74; }
  [[nodiscard]] double thin() const { return std::min(1.5, pitch_ / 6); }
  [[nodiscard]] SvgBox span(int first, int last, double top, double height) const {
    return {centre(first) - (0.42 * pitch_), top, (last - first + 0.84) * pitch_, height};
  }

  /// Calls `visit(first, last)` for each run of positions whose devices have the same key.
  template <class Key, class Visit>
  void for_each_run(Key key, Visit visit) const {
    for (int first = 0, last = 0; first < machine_->size(); first = ++last) {
      while (last + 1 < machine_->size() && key(order_[last + 1]) == key(order_[first])) ++last;
      visit(first, last);
    }
  }

  void vertical(SvgCanvas& canvas, double position, double from, double to) const {
    canvas.path(fmt::format("M{:.1f} {:.1f}V{:.1f}", centre(position), from, to), wire, thin());
  }

  /// A box with the first of these names that fits.
  static void named_box(SvgCanvas& canvas, const SvgBox& box, std::string_view fill, std::string_view letters,
                        std::initializer_list<std::string_view> names) {
    canvas.box(box, fill, "none", std::min(5.0, box.width / 4));
    const auto* name = std::ranges::find_if(
        names, [&](std::string_view words) { return 6.0 * static_cast<double>(words.size()) < box.width; });
    if (name != names.end()) canvas.text(box.x + (box.width / 2), box.y + (box.height / 2), *name, {11, letters});
  }

  void draw_pcie_tree(SvgCanvas& canvas) const {
    const double row_bottom = row_top_ + row_height;
    for_each_run([&](int device) { return physical_[device]; },
                 [&](int first, int last) {
                   const bool on_switch = machine_->device(order_[first]).pcie_switch >= 0;
                   vertical(canvas, (first + last) / 2.0, row_bottom, on_switch ? row_bottom + 26 : socket_top());
                 });
    for_each_run([&](int device) { return std::pair(sockets_[device], machine_->device(device).pcie_switch); },
                 [&](int first, int last) {
                   if (machine_->device(order_[first]).pcie_switch < 0) return;
                   vertical(canvas, (first + last) / 2.0, row_bottom + 26, socket_top());
                   named_box(canvas, span(first, last, row_bottom + 26, 22), "#bdd7f2", ink, {"PCIe switch", "PCIe"});
                 });
    std::vector<double> middles;
    for_each_run([&](int device) { return sockets_[device]; },
                 [&](int first, int last) {
                   middles.push_back((first + last) / 2.0);
                   const int node = machine_->device(order_[first]).numa_node;
                   const bool one_node = node >= 0 && std::all_of(&order_[first], &order_[last] + 1, [&](int device) {
                                           return machine_->device(device).numa_node == node;
                                         });
                   named_box(canvas, span(first, last, socket_top(), 26), "#e4e7eb", ink,
                             {one_node ? fmt::format("Host, NUMA node {}", node) : "Host",
                              one_node ? fmt::format("NUMA {}", node) : "Host", "Host"});
                 });
    if (middles.size() < 2) return;
    const double level = socket_top() + 40;
    for (const double middle : middles) vertical(canvas, middle, socket_top() + 26, level);
    canvas.path(fmt::format("M{:.1f} {:.1f}H{:.1f}", centre(middles.front()), level, centre(middles.back())), wire,
                1.5);
    canvas.text(centre((middles.front() + middles.back()) / 2), level + 11, "socket link", {10, grey});
  }

  void draw_switches(SvgCanvas& canvas) const {
    const std::vector<int> islands = machine_->islands();
    std::map<int, std::vector<int>> positions;
    for (int position = 0; position < machine_->size(); ++position) {
      if (machine_->port_lanes(order_[position]) > 0) positions[islands[order_[position]]].push_back(position);
    }
    int previous_end = -1;
    int tier = 0;
    for (const auto& [island, members] : positions) {
      tier = members.front() > previous_end ? 0 : (tier + 1) % 3;  // interleaved islands must not look like one
      previous_end = std::max(previous_end, members.back());
      const double top = body_top + (30.0 * tier);
      for (const int position : members) {
        canvas.path(fmt::format("M{:.1f} {:.1f}V{:.1f}", centre(position), top + 10, row_top_), dark_green, 3 * thin());
        if (pitch_ < 40) continue;
        canvas.text(centre(position) + 5, row_top_ - 14, fmt::format("×{}", machine_->port_lanes(order_[position])),
                    {11, dark_green, "start"});
      }
      named_box(canvas, span(members.front(), members.back(), top, 26), dark_green, "white", {"Switch"});
    }
  }

  void draw_arcs(SvgCanvas& canvas) const {
    const int count = machine_->size();
    if (detail::count_fabric_pairs(*machine_) > max_arcs) {
      canvas.text(centre((count - 1) / 2.0), row_top_ - 40, "too many links to draw: see the matrix", {12, grey});
      return;
    }
    for (int distance = count - 1; distance > 0; --distance) {
      // Longer arcs start nearer the middle of a box, so that the arcs of one device do not cross.
      const double reach = static_cast<double>(distance) / (count - 1);
      const double inset = pitch_ * (0.32 - (0.3 * reach));
      for (int left = 0; left + distance < count; ++left) {
        const Link& forth = machine_->link(order_[left], order_[left + distance]);
        const Link& back = machine_->link(order_[left + distance], order_[left]);
        const Link& link = forth.lanes >= back.lanes ? forth : back;
        if (!is_fabric(link.kind)) continue;
        const double length = (distance * pitch_) - (2 * inset);
        canvas.path(fmt::format("M{:.1f} {:.1f}a{:.1f} {:.1f} 0 0 1 {:.1f} 0", centre(left) + inset, row_top_,
                                length / 2, (row_top_ - body_top) * std::pow(reach, 0.85), length),
                    palette_->fill(link), thin() * std::min(0.6 + (0.8 * link.lanes), 3.0));
      }
    }
  }

  void draw_devices(SvgCanvas& canvas) const {
    for_each_run([&](int device) { return physical_[device]; },
                 [&](int first, int last) {
                   if (first < last) canvas.box(span(first, last, row_top_ - 5, row_height + 10), "#d9ccf0", "none", 5);
                 });
    const double width = std::min((pitch_ < 20 ? 0.88 : 0.76) * pitch_, 72.0);
    for (int position = 0; position < machine_->size(); ++position) {
      canvas.box({centre(position) - (width / 2), row_top_, width, row_height}, "#323f4b", "none", width / 10);
      if (pitch_ < 13) continue;
      canvas.text(centre(position), row_top_ + (row_height / 2), std::to_string(order_[position]),
                  {std::min(15.0, 0.56 * pitch_), "white", "middle", pitch_ > 20});
    }
  }

  const Machine* machine_;
  const Palette* palette_;
  std::vector<int> sockets_;
  std::vector<int> physical_;  ///< partitions of one device have the same number
  std::vector<int> order_;     ///< the device at each position
  double pitch_;
  double row_top_;
};

void draw_cell(SvgCanvas& canvas, const SvgBox& box, const Link& link, const Palette& palette, double pitch) {
  canvas.box(box, palette.fill(link), pitch >= 12 ? "white" : "none");
  if (!link.peer_access) canvas.box(box, SvgCanvas::hatch);
  if (pitch < 26) return;
  canvas.text(box.x + (box.width / 2), box.y + (box.height / 2), short_name(link),
              {std::min(11.0, 0.29 * pitch), palette.letters(link)});
}

/// Returns the box that it fills.
SvgBox draw_matrix(SvgCanvas& canvas, const Machine& machine, const Palette& palette, double left) {
  const int count = machine.size();
  const double pitch = std::min({52.0, std::max(304.0 / count, 26.0), 416.0 / count});
  const SvgBox grid{left + 24, body_top + 16, pitch * count, pitch * count};
  canvas.text(grid.x + (grid.width / 2), body_top - 10, "from row to column", {10, grey});
  for (int from = 0; from < count; ++from) {
    if (from % numbering_step(pitch, 24) == 0) {
      canvas.text(grid.x + ((from + 0.5) * pitch), grid.y - 9, std::to_string(from), {11, grey});
      canvas.text(grid.x - 7, grid.y + ((from + 0.5) * pitch), std::to_string(from), {11, grey, "end"});
    }
    for (int first = 0, last = 0; first < count; first = ++last) {
      if (first == from) continue;
      // Cells too small for borders are merged, which keeps the file of a large machine small.
      const Link& link = machine.link(from, first);
      while (pitch < 12 && last + 1 < count && last + 1 != from && machine.link(from, last + 1) == link) ++last;
      draw_cell(canvas, {grid.x + (first * pitch), grid.y + (from * pitch), (last - first + 1) * pitch, pitch}, link,
                palette, pitch);
    }
  }
  return grid;
}

/// Returns the y of its last line.
double draw_legend(SvgCanvas& canvas, const detail::Legend& legend, const Palette& palette, double top, double right) {
  double x = machine_margin;
  double y = top;
  const auto add = [&](std::string_view fill, const std::string& words) {
    const double width = 44 + (6.2 * static_cast<double>(words.size()));
    if (x > machine_margin && x + width > right) {
      x = machine_margin;
      y += 22;
    }
    canvas.box({x, y - 7, 14, 14}, fill, "#cbd2d9", 2);
    canvas.text(x + 20, y, words, {12, ink, "start"});
    x += width;
  };
  for (const auto& [link, meaning] : legend.entries) add(palette.fill(link), short_name(link) + ": " + meaning);
  if (legend.some_lack_access) add(SvgCanvas::hatch, "no peer access");
  return y;
}

/// The summary, preceded by the devices' model if they all have the same.
std::string subtitle(const Machine& machine) {
  const std::string& model = machine.device(0).name;
  bool alike = !model.empty();
  for (int device = 1; device < machine.size(); ++device) alike = alike && machine.device(device).name == model;
  return alike ? fmt::format("{}: {}", model, summarize(machine)) : summarize(machine);
}

}  // namespace

std::string to_svg(const Machine& machine, std::string_view title) {
  const detail::Legend legend(machine);
  const Palette palette(legend);
  const Diagram diagram(machine, palette);
  const std::string summary = subtitle(machine);

  SvgCanvas canvas;
  canvas.text(machine_margin, 32, title, {18, ink, "start", true});
  canvas.text(machine_margin, 56, summary, {13, grey, "start"});
  diagram.draw(canvas);
  const SvgBox matrix = machine.size() > 1
                            ? draw_matrix(canvas, machine, palette, machine_margin + diagram.width() + 28)
                            : SvgBox{machine_margin, body_top, diagram.width(), 0};
  const double right = std::max({matrix.x + matrix.width, machine_margin + (10.5 * static_cast<double>(title.size())),
                                 machine_margin + (6.4 * static_cast<double>(summary.size()))});
  const double bottom =
      draw_legend(canvas, legend, palette, std::max(diagram.bottom(), matrix.y + matrix.height) + 28, right);
  return canvas.document(right + machine_margin, bottom + machine_margin, title);
}

}  // namespace yoke
