#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <iterator>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "topology/formats.hpp"
#include "topology/groups.hpp"
#include "topology/xgmi.hpp"

namespace yoke::detail {
namespace {

/// The one table with any of these words in its title, or null.
const PasteTable* find_table(const Paste& paste, std::initializer_list<std::string_view> words) {
  const PasteTable* found = nullptr;
  for (const PasteTable& table : paste.tables()) {
    if (std::ranges::find_first_of(table.title.words, words) == table.title.words.end()) continue;
    if (found != nullptr) table.title.reject("this table appears twice; keep one machine to a file");
    if (table.labels != paste.tables().front().labels) table.heading.reject("the tables list different GPUs");
    found = &table;
  }
  return found;
}

/// The number in a cell. Without the table it is 0, which is also what the tools print for unknown.
int number_in(const PasteTable* table, int from, int to) {
  if (table == nullptr) return 0;
  const std::optional<int> number = to_number(table->cell(from, to));
  if (!number) table->reject_cell(from, to, "the number that belongs under this title; the tool failed");
  return *number;
}

/// Finds a table, and checks that every cell is a number. Some releases print garbage under a title, and then none of
/// the output can be trusted.
const PasteTable* find_numbers(const Paste& paste, std::string_view word) {
  const PasteTable* table = find_table(paste, {word});
  if (table != nullptr) table->for_each_pair([&](int from, int to, std::string_view) { number_in(table, from, to); });
  return table;
}

/// In MB/s, or 0 if it is unknown or the pair has no direct link.
struct Bandwidth {
  int of_a_lane = 0;
  int of_all_lanes = 0;
};

Bandwidth bandwidth_in(const PasteTable* table, int from, int to) {
  if (table == nullptr || table->cell(from, to) == "N/A") return {};
  const std::string_view cell = table->cell(from, to);
  const std::size_t dash = cell.find('-');
  const std::optional<int> least = to_number(cell.substr(0, dash));
  const std::optional<int> most = to_number(cell.substr(dash + 1));
  if (!least || !most || *least > *most) table->reject_cell(from, to, "a range such as 50000-100000");
  return {*least, *most};
}

/// What the tables say about the path between two GPUs.
class Paths {
 public:
  explicit Paths(const Paste& paste)
      : weights_(find_numbers(paste, "WEIGHT")),
        hops_(find_numbers(paste, "HOPS")),
        bandwidths_(find_table(paste, {"BANDWIDTH", "BW"})) {
    if (bandwidths_ == nullptr) return;
    bandwidths_->for_each_pair([&](int from, int to, std::string_view) {
      states_bandwidths_ = states_bandwidths_ || bandwidth_in(bandwidths_, from, to).of_all_lanes > 0;
    });
  }

  /// Two hops stay within a NUMA node, and three leave it.
  [[nodiscard]] Link over_pcie(const Machine& machine, int from, int to) const {
    const int hops = number_in(hops_, from, to);
    const bool near = hops >= 2 ? hops == 2 : machine.device(from).numa_node == machine.device(to).numa_node;
    return {.kind = near ? LinkKind::node : LinkKind::sys, .peer_access = near};
  }

  /// GPUs without a direct XGMI link are given the PCIe path between them, so that plans relay around it.
  [[nodiscard]] Link over_xgmi(const Machine& machine, int from, int to) const {
    if (weights_ == nullptr && !states_bandwidths_ && machine.size() > 2) {
      throw InputError("only the table of weights tells which XGMI links are direct; give the tool's whole output");
    }
    const auto [of_a_lane, of_all_lanes] = bandwidth_in(bandwidths_, from, to);
    const XgmiRoute route{number_in(weights_, from, to), of_a_lane, of_all_lanes, states_bandwidths_};
    return route.direct_link().value_or(Link{.kind = over_pcie(machine, from, to).kind, .peer_access = true});
  }

 private:
  const PasteTable* weights_;
  const PasteTable* hops_;
  const PasteTable* bandwidths_;
  bool states_bandwidths_ = false;
};

/// From lines such as "GPU[2] : (Topology) Numa Node: 1".
void read_numa_nodes(const Paste& paste, const Words& labels, Machine& machine) {
  for (const PasteLine& note : paste.device_notes()) {
    if (!note.has("NUMA") || !note.has("NODE:")) continue;
    const std::string_view name =
        *std::ranges::find_if(note.words, [](std::string_view word) { return word.starts_with("GPU["); });
    const auto label = std::ranges::find(labels, fmt::format("GPU{}", name.substr(4, name.find(']') - 4)));
    if (label == labels.end()) note.reject(fmt::format("{:.20} is in no table", name));
    machine.device(static_cast<int>(label - labels.begin())).numa_node = to_number(note.words.back()).value_or(-1);
  }
}

void read_pci_addresses(const Words& labels, Machine& machine) {
  for (int gpu = 0; gpu < machine.size(); ++gpu) {
    if (!is_pci_address(labels[gpu])) continue;
    std::ranges::transform(labels[gpu], std::back_inserter(machine.device(gpu).pci_address),
                           [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  }
}

void read_peer_access(const PasteTable& table, Machine& machine) {
  table.for_each_pair([&](int from, int to, std::string_view cell) {
    const bool granted = cell == "TRUE" || cell == "ENABLED";
    if (!granted && cell != "FALSE" && cell != "DISABLED")
      table.reject_cell(from, to, "True, False, ENABLED or DISABLED");
    machine.link(from, to).peer_access = granted;
  });
}

}  // namespace

bool has_amd_tables(const Paste& paste) {
  return std::ranges::any_of(paste.tables(), [](const PasteTable& table) {
    return table.title.number > 0 && table.cell(0, 0) != "X" && table.cell(0, 0) != "S";
  });
}

Machine parse_amd_tables(const Paste& paste) {
  const Paths paths(paste);
  const PasteTable* types = find_table(paste, {"TYPE"});
  if (types == nullptr) {
    throw InputError("there is no table of Link Types; give the whole of `rocm-smi --showtopo` or `amd-smi topology`");
  }
  Machine machine(types->size());
  read_numa_nodes(paste, types->labels, machine);
  read_pci_addresses(types->labels, machine);
  types->for_each_pair([&](int from, int to, std::string_view cell) {
    if (cell != "XGMI" && cell != "PCIE") types->reject_cell(from, to, "XGMI or PCIE");
    machine.link(from, to) = cell == "XGMI" ? paths.over_xgmi(machine, from, to) : paths.over_pcie(machine, from, to);
  });
  if (const PasteTable* access = find_table(paste, {"ACCESSIBILITY", "ACCESS"})) read_peer_access(*access, machine);
  number_partitions(machine);
  return machine;
}

}  // namespace yoke::detail
