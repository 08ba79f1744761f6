#include <algorithm>
#include <set>
#include <span>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "topology/formats.hpp"
#include "topology/groups.hpp"

namespace yoke::detail {
namespace {

/// The matrix does not state peer access. Drivers grant it on every kind of link but the one between sockets.
std::optional<Link> to_link(std::string_view cell) {
  if (cell.starts_with("NV")) {
    const int lanes = to_number(cell.substr(2)).value_or(0);
    if (lanes < 1 || lanes > max_link_lanes) return std::nullopt;
    return Link::nvlink(lanes);
  }
  if (cell == "PIX") return Link{.kind = LinkKind::pix, .peer_access = true};
  if (cell == "PXB") return Link{.kind = LinkKind::pxb, .peer_access = true};
  if (cell == "PHB") return Link{.kind = LinkKind::phb, .peer_access = true};
  if (cell == "NODE") return Link{.kind = LinkKind::node, .peer_access = true};
  if (cell == "SYS" || cell == "SOC") return Link{.kind = LinkKind::sys};
  return std::nullopt;
}

/// Whether this is the output of `nvidia-smi topo -p2p`, which has the same shape and is often pasted alongside.
bool is_status_table(const PasteTable& table) {
  static const std::set<std::string_view> statuses{"OK", "CNS", "GNS", "TNS", "NS", "U", "DR"};
  return table.size() > 1 && statuses.contains(table.cell(0, 1));
}

Machine read_links(const PasteTable& table) {
  Machine machine(table.size());
  for (int from = 0; from < table.size(); ++from) {
    if (table.cell(from, from) != "X") table.reject_cell(from, from, "X; is a cell missing?");
    for (int to = 0; to < table.size(); ++to) {
      if (from == to) continue;
      const std::optional<Link> link = to_link(table.cell(from, to));
      if (!link) table.reject_cell(from, to, "NV#, PIX, PXB, PHB, NODE, SYS or SOC");
      if (to < from && link != machine.link(to, from)) {
        table.reject_cell(from, to, fmt::format("{} as in the other direction", table.cell(to, from)));
      }
      machine.link(from, to) = *link;
    }
  }
  return machine;
}

/// The cells of a row that hold links, to GPUs and then to network cards.
std::span<const std::string_view> link_cells(const PasteTable& table, int gpu) {
  const Words& words = table.rows[gpu].words;
  return {words.begin(), std::find_if_not(words.begin() + table.size(), words.end(), to_link)};
}

/// The first number of a list such as "0-19,40-59".
std::optional<int> first_of_list(std::string_view list) { return to_number(list.substr(0, list.find_first_of("-,"))); }

/// Old drivers print no NUMA column. There, each set of CPUs stands for a node.
void read_numa_nodes(const PasteTable& table, Machine& machine) {
  std::vector<std::optional<int>> first_cpu(table.size());
  std::set<int> cpu_sets;
  bool stated = false;
  for (int gpu = 0; gpu < table.size(); ++gpu) {
    const auto affinities = std::span(table.rows[gpu].words).subspan(link_cells(table, gpu).size());
    if (affinities.empty()) continue;
    first_cpu[gpu] = first_of_list(affinities[0]);
    if (first_cpu[gpu]) cpu_sets.insert(*first_cpu[gpu]);
    if (affinities.size() < 2 || !table.heading.has("NUMA")) continue;
    machine.device(gpu).numa_node = first_of_list(affinities[1]).value_or(-1);
    stated = stated || machine.device(gpu).numa_node >= 0;
  }
  if (stated || cpu_sets.size() < 2) return;
  for (int gpu = 0; gpu < table.size(); ++gpu) {
    if (const std::optional<int> cpu = first_cpu[gpu]) {
      machine.device(gpu).numa_node = static_cast<int>(std::distance(cpu_sets.begin(), cpu_sets.find(*cpu)));
    }
  }
}

/// NVLink hides the PCIe path between two GPUs, but a network card that is on a switch with both gives it away.
void read_pcie_switches(const PasteTable& table, Machine& machine) {
  std::vector<std::span<const std::string_view>> cells;
  std::size_t columns = 0;
  for (int gpu = 0; gpu < table.size(); ++gpu) {
    columns = std::max(columns, cells.emplace_back(link_cells(table, gpu)).size());
  }
  const auto shares_switch = [&](int gpu, int column) {
    return gpu < table.size() && column < std::ssize(cells[gpu]) &&
           (cells[gpu][column] == "PIX" || cells[gpu][column] == "PXB");
  };
  const int members = static_cast<int>(std::min<std::size_t>(columns, std::size_t{2} * Machine::max_devices));
  number_pcie_switches(machine, connected_groups(members, shares_switch));
}

}  // namespace

Machine parse_nvidia_smi(const Paste& paste) {
  std::optional<Machine> first;
  for (const PasteTable& table : paste.tables()) {
    if (is_status_table(table)) continue;
    Machine machine = read_links(table);
    read_numa_nodes(table, machine);
    read_pcie_switches(table, machine);
    if (!first) {
      first = std::move(machine);
    } else if (machine.fingerprint() != first->fingerprint()) {
      table.heading.reject("a second matrix differs from the first; keep one machine to a file");
    }
  }
  if (!first) throw InputError("this is the output of `nvidia-smi topo -p2p`; give that of `nvidia-smi topo -m`");
  return *first;
}

}  // namespace yoke::detail
