// Each parser, with what must hold of anything that it accepts.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/core/error.hpp>
#include <yoke/plan/collective_plan.hpp>
#include <yoke/topology/render.hpp>

#include "io/npy_format.hpp"
#include "kmers/sequences.hpp"
#include "parsers.hpp"
#include "price/option_file.hpp"
#include "stencil/files/checkpoint_header.hpp"
#include "tune/entry_json.hpp"

namespace yoke::fuzz {
namespace {

/// Also fails if `holds` is refused, as when yoke cannot read back what it wrote.
void expect(const char* what, const std::function<bool()>& holds) {
  try {
    if (!holds()) throw std::logic_error(what);
  } catch (const InputError& refusal) {
    throw std::logic_error(fmt::format("{}: {}", what, refusal.what()));
  }
}

const std::string& scratch_path() {
  static const std::string path = std::filesystem::temp_directory_path() / fmt::format("yoke-fuzz-{}", getpid());
  return path;
}

const std::string& as_file(std::string_view bytes) {
  std::ofstream(scratch_path(), std::ios::binary) << bytes;
  return scratch_path();
}

/// JSON, and the vendors' tools.
void machine(std::string_view text) {
  const Machine read = parse_machine(text);
  if (read.size() > 16) return;  // the rest is quadratic
  expect("a machine survives JSON", [&] { return parse_machine(to_json(read)).fingerprint() == read.fingerprint(); });
  expect("a machine can be shown", [&] { return !to_table(read).empty() && !to_svg(read, "title").empty(); });
}

void plan(std::string_view text) {
  const CollectivePlan read = parse_plan(text);
  expect("a plan survives JSON", [&] { return to_json(parse_plan(to_json(read))) == to_json(read); });
}

void npy(std::string_view bytes) {
  if (!bytes.starts_with(detail::npy_magic)) return;  // HDF5's own parser is not under test
  const std::unique_ptr<ArrayReader> array = open_array(as_file(bytes));
  const Box<3> all = array->info().whole();
  expect("the file holds its array", [&] { return all.cells() * array->type().size < bytes.size(); });
  std::vector<std::byte> stored(bytes.size());
  expect("every slab can be read", [&] {
    for (const Box<3>& slab : array->slabs(all, 50)) array->read(slab, array->type(), stored.data());
    return true;
  });
  std::vector<std::int32_t> converted(all.cells());
  array->read(all, element_type_of<std::int32_t>(), converted.data());
}

/// FASTA and FASTQ, plain or gzipped.
void sequences(std::string_view bytes) {
  apps::SequenceFile file(as_file(bytes));
  apps::Bases bases;
  while (file.read(bases, bases.size() + 20)) {
  }
  expect("bases are codes", [&] { return std::ranges::all_of(bases, [](int base) { return base <= apps::gap; }); });
}

/// The CSV of `yoke price`.
void options(std::string_view text) {
  const apps::OptionFile file = apps::parse_option_file(text);
  expect("each row is an option", [&] { return file.rows.size() == file.options.size(); });
  for (const apps::Option& option : file.options) {
    expect("an option can be priced", [&] {
      return option.spot > 0 && option.volatility > 0 && option.years > 0 && option.steps >= 1 &&
             std::isfinite(apps::closed_form(option).value_or(0));
    });
  }
}

void device_choice(std::string_view text) {
  if (text.find("sim:") != std::string_view::npos) return;  // which names a file
  try {
    const std::vector<Device> chosen = devices(text);
    expect("a choice has devices", [&] { return !chosen.empty() && chosen.size() <= 1024; });
  } catch (const Unavailable& refusal) {
    throw InputError(refusal.what());
  }
}

void tuning(std::string_view text) {
  const std::string written = detail::entry_to_json(detail::entry_from_json(text));
  expect("an entry survives JSON", [&] { return detail::entry_to_json(detail::entry_from_json(written)) == written; });
}

detail::CheckpointHeader through_hdf5(const std::function<void(Hdf5Writer&)>& write) {
  Hdf5Writer file(Target{scratch_path()});
  write(file);
  file.commit();
  return detail::CheckpointHeader::read(Hdf5Reader(scratch_path()), "checkpoint");
}

/// A header is a set of HDF5 attributes. Each line is one: a name, a space, i, d or s for the type, and the value, in
/// which | stands for a line break.
void checkpoint(std::string_view text) {
  CheckpointValues attributes;
  std::istringstream lines(std::string(text.substr(0, text.find('\0'))));
  std::string name;
  std::string value;
  for (char type = 0; lines >> name >> type && std::getline(lines, value);) {
    std::ranges::replace(value, '|', '\n');
    attributes[name] = value;
    if (type == 'i') attributes[name] = std::strtol(value.c_str(), nullptr, 10);
    if (type == 'd') attributes[name] = std::strtod(value.c_str(), nullptr);
  }
  const detail::CheckpointHeader read = through_hdf5([&](Hdf5Writer& file) {
    for (const auto& [key, attribute] : attributes) file.add_attribute(key, attribute);
  });
  expect("a header survives a file", [&] {
    const detail::CheckpointHeader again = through_hdf5([&](Hdf5Writer& file) { read.write(file); });
    return again.steps_done == read.steps_done && again.grid == read.grid && again.settings == read.settings;
  });
}

}  // namespace

const std::map<std::string, Parser>& parsers() {
  static const std::map<std::string, Parser> all{
      {"checkpoint", checkpoint}, {"devices", device_choice},
      {"machine", machine},       {"npy", npy},
      {"options", options},       {"plan", plan},
      {"sequences", sequences},   {"tuning", tuning},
  };
  return all;
}

}  // namespace yoke::fuzz
