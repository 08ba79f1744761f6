#include <algorithm>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "topology/formats.hpp"

namespace yoke::detail {
namespace {

/// The one table with this word in its title, or null.
const PasteTable* find_table(const Paste& paste, std::string_view word) {
  const PasteTable* found = nullptr;
  for (const PasteTable& table : paste.tables()) {
    if (!table.title.has(word)) continue;
    if (found != nullptr) table.title.reject("this table appears twice; keep one machine to a file");
    if (table.labels != paste.tables().front().labels) table.heading.reject("the tables list different GPUs");
    found = &table;
  }
  return found;
}

template <class Visit>
void for_each_pair(const PasteTable& table, Visit visit) {
  for (int from = 0; from < table.size(); ++from) {
    for (int to = 0; to < table.size(); ++to) {
      if (from != to) visit(from, to, table.cell(from, to));
    }
  }
}

/// Weights and hops say nothing of bandwidth, but some releases print nonsense there, and then nothing can be trusted.
void require_numbers(const PasteTable* table) {
  if (table == nullptr) return;
  for_each_pair(*table, [&](int from, int to, std::string_view cell) {
    if (!to_number(cell)) table->reject_cell(from, to, "the number that belongs under this title; rocm-smi failed");
  });
}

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

}  // namespace

bool is_rocm_smi(const Paste& paste) {
  return std::ranges::any_of(paste.tables(),
                             [](const PasteTable& table) { return table.title.number > 0 && table.cell(0, 0) != "X"; });
}

Machine parse_rocm_smi(const Paste& paste) {
  require_numbers(find_table(paste, "WEIGHT"));
  require_numbers(find_table(paste, "HOPS"));
  const PasteTable* types = find_table(paste, "TYPE");
  if (types == nullptr) {
    throw InputError("there is no table \"Link Type between two GPUs\"; give the whole of `rocm-smi --showtopo`");
  }
  Machine machine(types->size());
  read_numa_nodes(paste, types->labels, machine);
  for_each_pair(*types, [&](int from, int to, std::string_view cell) {
    if (cell == "XGMI") {
      machine.link(from, to) = {.kind = LinkKind::xgmi, .lanes = 1, .peer_access = true};
    } else if (cell == "PCIE") {
      const bool near = machine.device(from).numa_node == machine.device(to).numa_node;
      machine.link(from, to) = {.kind = near ? LinkKind::node : LinkKind::sys, .peer_access = near};
    } else {
      types->reject_cell(from, to, "XGMI or PCIE");
    }
  });
  if (const PasteTable* access = find_table(paste, "ACCESSIBILITY")) {
    for_each_pair(*access, [&](int from, int to, std::string_view cell) {
      if (cell != "TRUE" && cell != "FALSE") access->reject_cell(from, to, "True or False");
      machine.link(from, to).peer_access = cell == "TRUE";
    });
  }
  return machine;
}

}  // namespace yoke::detail
