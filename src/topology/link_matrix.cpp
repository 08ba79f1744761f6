#include <algorithm>
#include <set>
#include <span>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "topology/formats.hpp"
#include "topology/groups.hpp"

namespace yoke::detail {
namespace {

std::optional<Link> fabric_link(LinkKind kind, std::string_view lanes) {
  const int count = to_number(lanes).value_or(0);
  if (count < 1 || count > max_link_lanes) return std::nullopt;
  return Link{.kind = kind, .lanes = count, .peer_access = true};
}

/// xpu-smi's "XL*", after Paste has removed the star: tiles that reach each other only through a third.
constexpr std::string_view indirect_xe_link = "XL";

/// The matrix does not state peer access. Drivers grant it on every kind of link but the one between sockets.
std::optional<Link> to_link(std::string_view cell) {
  if (cell == indirect_xe_link) return Link{.kind = LinkKind::node, .peer_access = true};
  if (cell.starts_with("NV")) return fabric_link(LinkKind::nvlink, cell.substr(2));
  if (cell.starts_with("XL")) return fabric_link(LinkKind::xelink, cell.substr(2));
  if (cell == "MDF") return Link{.kind = LinkKind::local, .peer_access = true};
  if (cell == "PIX") return Link{.kind = LinkKind::pix, .peer_access = true};
  if (cell == "PXB") return Link{.kind = LinkKind::pxb, .peer_access = true};
  if (cell == "PHB") return Link{.kind = LinkKind::phb, .peer_access = true};
  if (cell == "NODE") return Link{.kind = LinkKind::node, .peer_access = true};
  if (cell == "SYS" || cell == "SOC") return Link{.kind = LinkKind::sys};
  return std::nullopt;
}

bool is_status(std::string_view cell) {
  static const std::set<std::string_view> statuses{"OK", "CNS", "GNS", "TNS", "NS", "U", "DR"};
  return statuses.contains(cell);
}

/// Whether this is the output of `nvidia-smi topo -p2p`, which has the same shape and is often pasted alongside.
bool is_status_table(const PasteTable& table) { return table.size() > 1 && is_status(table.cell(0, 1)); }

Machine read_links(const PasteTable& table) {
  Machine machine(table.size());
  for (int from = 0; from < table.size(); ++from) {
    const std::string_view self = table.cell(from, from);
    if (self != "X" && self != "S") table.reject_cell(from, from, "X or S; is a cell missing?");
    for (int to = 0; to < table.size(); ++to) {
      if (from == to) continue;
      const std::optional<Link> link = to_link(table.cell(from, to));
      if (!link) table.reject_cell(from, to, "NV#, XL#, XL*, MDF, PIX, PXB, PHB, NODE, SYS or SOC");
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

/// The first CPU and the first NUMA node that a GPU is near.
struct Affinity {
  std::optional<int> cpu;
  std::optional<int> numa_node;
};

Affinity read_affinity(const PasteTable& table, int gpu) {
  const auto cells = std::span(table.rows[gpu].words).subspan(link_cells(table, gpu).size());
  if (cells.empty()) return {};
  if (!table.heading.mentions("NUMA")) return {.cpu = first_of_list(cells[0])};
  // An empty cell leaves no trace in a paste, so in a short row the first cell's form must tell which column it is
  // from. The NUMA column is one number, or a list such as "1,13-19" if the GPU has its own node in the last column.
  const std::size_t columns = table.heading.has("ID") ? 3 : 2;
  const bool is_node_list =
      cells.size() > 1 && to_number(cells[1]) && to_number(cells[0].substr(0, cells[0].find(',')));
  if (cells.size() < columns && (to_number(cells[0]) || is_node_list)) return {.numa_node = first_of_list(cells[0])};
  return {first_of_list(cells[0]), cells.size() > 1 ? first_of_list(cells[1]) : std::nullopt};
}

/// xpu-smi and old NVIDIA drivers print no NUMA column. There, each set of CPUs stands for a node.
void read_numa_nodes(const PasteTable& table, Machine& machine) {
  std::vector<std::optional<int>> first_cpu(table.size());
  std::set<int> cpu_sets;
  bool stated = false;
  for (int gpu = 0; gpu < table.size(); ++gpu) {
    const auto [cpu, numa_node] = read_affinity(table, gpu);
    first_cpu[gpu] = cpu;
    if (cpu) cpu_sets.insert(*cpu);
    machine.device(gpu).numa_node = numa_node.value_or(-1);
    stated = stated || numa_node;
  }
  if (stated || cpu_sets.size() < 2) return;
  for (int gpu = 0; gpu < table.size(); ++gpu) {
    if (const std::optional<int> cpu = first_cpu[gpu]) {
      machine.device(gpu).numa_node = static_cast<int>(std::distance(cpu_sets.begin(), cpu_sets.find(*cpu)));
    }
  }
}

/// NVLink hides the PCIe path between two GPUs, but a network card that shares a switch with both reveals it.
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

/// Tiles without a direct Xe Link are given the PCIe path between them, so that plans relay around it.
void place_indirect_links(const PasteTable& table, Machine& machine) {
  table.for_each_pair([&](int from, int to, std::string_view cell) {
    if (cell != indirect_xe_link || machine.device(from).numa_node == machine.device(to).numa_node) return;
    machine.link(from, to).kind = LinkKind::sys;
  });
}

Machine read_matrix(const PasteTable& table) {
  Machine machine = read_links(table);
  read_numa_nodes(table, machine);
  read_pcie_switches(table, machine);
  place_indirect_links(table, machine);
  number_partitions(machine);
  return machine;
}

void read_peer_access(const Paste& paste, const Words& labels, Machine& machine) {
  std::vector<std::vector<bool>> stated(machine.size(), std::vector<bool>(machine.size()));
  for (const PasteTable& table : paste.tables()) {
    if (!is_status_table(table) || !table.p2p_is_access) continue;
    if (table.labels != labels) table.heading.reject("the tables list different GPUs");
    table.for_each_pair([&](int from, int to, std::string_view cell) {
      if (!is_status(cell)) table.reject_cell(from, to, "OK, CNS, GNS, TNS, NS, DR or U");
      if (cell == "U") return;  // unknown
      bool& access = machine.link(from, to).peer_access;
      if (stated[from][to] && access != (cell == "OK")) {
        table.reject_cell(from, to, "as in the table above; keep only that of `nvidia-smi topo -p2p r`");
      }
      access = cell == "OK";
      stated[from][to] = true;
    });
  }
}

}  // namespace

Machine parse_link_matrix(const Paste& paste) {
  const auto first = std::ranges::find_if_not(paste.tables(), is_status_table);
  if (first == paste.tables().end()) {
    throw InputError("this is the output of `nvidia-smi topo -p2p`; give that of `nvidia-smi topo -m` with it");
  }
  Machine machine = read_matrix(*first);
  for (const PasteTable& table : std::span(first + 1, paste.tables().end())) {
    if (is_status_table(table) || read_matrix(table).fingerprint() == machine.fingerprint()) continue;
    table.heading.reject("a second matrix differs from the first; keep one machine to a file");
  }
  read_peer_access(paste, first->labels, machine);
  return machine;
}

}  // namespace yoke::detail
