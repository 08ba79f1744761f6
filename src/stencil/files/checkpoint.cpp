#include <algorithm>
#include <filesystem>
#include <optional>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/stencil/checkpoint.hpp>

#include "stencil/files/checkpoint_header.hpp"
#include "stencil/files/checkpoint_of_fields.hpp"
#include "stencil/files/checkpoint_state.hpp"
#include "stencil/files/checksum.hpp"
#include "stencil/files/stored_fields.hpp"
#include "stencil/sides.hpp"
#include "stencil/slabs.hpp"

namespace yoke {
namespace {

using detail::CheckpointHeader;
using detail::Checksum;

/// A field as a dataset, whose index 0 is the first ghost.
struct StoredField {
  explicit StoredField(const AnyField& field)
      : state(*field.state()),
        cells(state.grid->domain().cells_and_ghosts()),
        info{state.grid->domain().dimensions, cells.end - cells.begin, state.type},
        dataset("fields/" + state.name) {}

  [[nodiscard]] ProcessGroup& group() const { return state.grid->team.processes(); }
  [[nodiscard]] Box<3> in_file(const Box<3>& box) const { return box.shifted(Index<3>{} - cells.begin); }
  [[nodiscard]] std::string boundaries() const {
    return fmt::format("{}, {}", to_string(state.grid->domain().size, info.dimensions),
                       describe(state.sides, info.dimensions));
  }
  [[nodiscard]] Checksum empty_sum() const { return {cells, info.type.size}; }

  detail::FieldState& state;
  Box<3> cells;
  ArrayInfo info;
  std::string dataset;
};

std::string describe(const Domain& domain) {
  std::vector<std::string> boundaries;
  for (int axis = domain.first_axis(); axis < 3; ++axis) {
    const Boundary& boundary = domain.boundaries[axis];
    boundaries.push_back(boundary == periodic  ? "periodic"
                         : boundary == clamped ? "clamped"
                         : boundary == bounded ? "bounded"
                                               : fmt::format("ghost_cells({})", boundary.ghosts));
  }
  return fmt::format("{}, {}", to_string(domain.size, domain.dimensions), fmt::join(boundaries, " x "));
}

std::vector<StoredField> as_stored(const std::vector<AnyField>& fields, detail::StoredGrids grids,
                                   const std::string& path) {
  detail::check_storable(fields, path, grids);
  for (const AnyField& field : fields) field.state()->require_idle(fmt::format("field \"{}\"", field.name()));
  return {fields.begin(), fields.end()};
}

std::vector<StoredField> fields_of(const Step& step, const CheckpointOptions& options, const std::string& path) {
  std::vector<AnyField> fields = options.fields.empty() ? step.fields() : options.fields;
  for (const Step* other : options.other_steps) {
    for (const AnyField& field : other->fields()) {
      if (options.fields.empty() && std::ranges::count(fields, field.state(), &AnyField::state) == 0)
        fields.push_back(field);
    }
  }
  return as_stored(fields, detail::StoredGrids::made_from_one, path);
}

void check_same_problem(const CheckpointHeader& header, const std::vector<StoredField>& fields,
                        const CheckpointValues& settings, const std::string& path) {
  if (const std::string grid = describe(fields.front().state.grid->domain()); grid != header.grid) {
    throw InputError(fmt::format("{} is of a grid {}, but this one is {}", path, header.grid, grid));
  }
  for (const StoredField& field : fields) {
    if (header.checksums.contains(field.state.name)) continue;
    throw InputError(fmt::format("{} has no field \"{}\"", path, field.state.name));
  }
  for (const StoredField& field : fields) {
    const auto saved = header.boundaries.find(field.state.name);
    if (saved == header.boundaries.end() || saved->second == Hdf5Attribute(field.boundaries())) continue;
    throw InputError(fmt::format(R"({} has field "{}" with the size and boundaries {}, but this run's are "{}")", path,
                                 field.state.name, detail::to_text(saved->second), field.boundaries()));
  }
  for (const auto& saved : header.checksums) {
    if (std::ranges::any_of(fields, [&](const StoredField& field) { return field.state.name == saved.first; }))
      continue;
    throw InputError(fmt::format("{} has a field \"{}\", which this run lacks", path, saved.first));
  }
  CheckpointValues either = settings;
  either.insert(header.settings.begin(), header.settings.end());
  for (const auto& setting : either) {
    const auto text_in = [&](const CheckpointValues& values) {
      return values.contains(setting.first) ? detail::to_text(values.at(setting.first)) : "none";
    };
    if (text_in(header.settings) == text_in(settings)) continue;
    throw InputError(fmt::format("{} was saved with another {}: it has {}, and this run has {}", path, setting.first,
                                 text_in(header.settings), text_in(settings)));
  }
}

std::unique_ptr<ArrayReader> open_field(const Hdf5Reader& file, const StoredField& field, const std::string& path) {
  std::unique_ptr<ArrayReader> array = file.open(field.dataset);
  if (array->type() != field.info.type) {
    throw InputError(fmt::format("{} holds field \"{}\" as {}, but this run has it as {}", path, field.state.name,
                                 to_string(array->type()), to_string(field.info.type)));
  }
  if (array->info() != field.info) throw InputError(fmt::format("{} is damaged: it has another shape", array->name()));
  return array;
}

/// Throws InputError if `path`, which has passed `check_target`, holds a checkpoint of another problem.
void check_replaces_its_own(const std::string& path, const std::vector<StoredField>& fields,
                            const CheckpointValues& settings) {
  if (!std::filesystem::exists(path) || std::filesystem::is_empty(path)) return;
  try {
    const Hdf5Reader file(path);
    check_same_problem(CheckpointHeader::read(file, path), fields, settings, path);
    for (const StoredField& field : fields) open_field(file, field, path);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}; save under another name, or replace it with .overwrite = true", error.what()));
  }
}

/// Reads the dataset without touching the field. The ranks take its slabs in turn.
Checksum sum_in_file(const StoredField& field, const ArrayReader& array) {
  ProcessGroup& group = field.group();
  const std::vector<Box<3>> slabs = slabs_of(field.cells, std::max<std::int64_t>(1, (16 << 20) / array.type().size));
  Checksum sum = field.empty_sum();
  std::vector<std::byte> cells;
  for (std::size_t first = 0; first < slabs.size(); first += group.size()) {
    group.agree([&] {
      if (first + group.rank() >= slabs.size()) return;
      const Box<3>& slab = slabs[first + group.rank()];
      cells.resize(slab.cells() * array.type().size);
      array.read(field.in_file(slab), array.type(), cells.data());
      sum.add(slab, cells.data());
    });
  }
  return sum;
}

Checksum sum_on_devices(const StoredField& field) {
  Checksum sum = field.empty_sum();
  detail::download_slabs(field.state, field.cells, detail::Audience::owner,
                         [&](const Box<3>& slab, const void* cells) { sum.add(slab, cells); });
  sum.merge(field.group());
  return sum;
}

Checksum load_field(const StoredField& field, const ArrayReader& array) {
  Checksum sum = field.empty_sum();
  detail::upload_slabs(field.state, field.cells, slabs_of, [&](const Box<3>& slab, void* cells) {
    array.read(field.in_file(slab), array.type(), cells);
    sum.add(slab, cells);
  });
  return sum;
}

void save(const std::string& path, const std::vector<StoredField>& fields, const std::vector<detail::StepValue>& values,
          const CheckpointOptions& options, const detail::Checkpointed& state) {
  const auto& [steps_done, notes] = state;
  detail::check_values(options.settings, path);
  detail::check_values(notes, path);
  CheckpointHeader header{steps_done, describe(fields.front().state.grid->domain()), {}, options.settings, notes};
  for (const StoredField& field : fields) header.boundaries[field.state.name] = field.boundaries();
  ProcessGroup& group = fields.front().group();
  group.collectively("save_checkpoint", [&] {
    std::optional<Hdf5Writer> file;
    std::vector<ArrayWriter*> datasets;
    group.agree([&] {
      if (group.rank() != 0) return;
      Target target{path, FileKind::checkpoint};
      if (!options.overwrite) target.step = header.steps_done;
      file.emplace(target);
      if (!options.overwrite) check_replaces_its_own(path, fields, options.settings);
      for (const StoredField& field : fields) datasets.push_back(&file->add_dataset(field.dataset, field.info));
    });
    for (std::size_t number = 0; number < fields.size(); ++number) {
      const StoredField& field = fields[number];
      Checksum sum = field.empty_sum();
      detail::download_slabs(field.state, field.cells, detail::Audience::first_rank,
                             [&](const Box<3>& slab, const void* cells) {
                               sum.add(slab, cells);
                               datasets[number]->write(field.in_file(slab), cells);
                             });
      header.checksums[field.state.name] = sum.text();
    }
    group.agree([&] {
      if (!file) return;
      write_state(values, *file, header);
      header.write(*file);
      file->commit();
    });
  });
}

detail::Checkpointed load(const std::string& path, const std::vector<StoredField>& fields,
                          const std::vector<detail::StepValue>& values, const CheckpointOptions& options) {
  CheckpointHeader header;
  std::function<void()> restore_state;
  ProcessGroup& group = fields.front().group();
  group.collectively("load_checkpoint", [&] {
    std::vector<std::unique_ptr<ArrayReader>> arrays;
    group.agree([&] {
      const Hdf5Reader file(path);
      header = CheckpointHeader::read(file, path);
      check_same_problem(header, fields, options.settings, path);
      for (const StoredField& field : fields) arrays.push_back(open_field(file, field, path));
      restore_state = read_state(values, file, header, path);
    });
    const auto is_as_saved = [&](const StoredField& field, const Checksum& sum) {
      return Hdf5Attribute(sum.text()) == header.checksums.at(field.state.name);
    };
    const auto verify = [&](const StoredField& field, Checksum sum) {
      sum.merge(group);
      group.agree([&] {
        if (is_as_saved(field, sum)) return;
        throw InputError(
            fmt::format("{} is damaged: field \"{}\" does not match its checksum", path, field.state.name));
      });
    };
    // Every field is verified before any is changed, and again as it is loaded.
    for (std::size_t number = 0; number < fields.size(); ++number)
      verify(fields[number], sum_in_file(fields[number], *arrays[number]));
    for (std::size_t number = 0; number < fields.size(); ++number) {
      const StoredField& field = fields[number];
      // Skip a field that already holds these values, because rewriting it would invalidate the solver built from it.
      if (field.state.is_watched && is_as_saved(field, sum_on_devices(field))) continue;
      verify(field, load_field(field, *arrays[number]));
    }
  });
  restore_state();
  return {header.steps_done, header.notes};
}

}  // namespace

void save_checkpoint(const std::string& path, const Step& step, const CheckpointOptions& options,
                     const CheckpointValues& notes) {
  const std::vector<StoredField> fields = fields_of(step, options, path);
  save(path, fields, detail::values_of(step, options.other_steps), options, {step.steps_done(), notes});
}

CheckpointValues load_checkpoint(const std::string& path, Step& step, const CheckpointOptions& options) {
  const std::vector<StoredField> fields = fields_of(step, options, path);
  const auto [steps_done, notes] = load(path, fields, detail::values_of(step, options.other_steps), options);
  step.set_steps_done(steps_done);
  return notes;
}

void detail::save_checkpoint_of_fields(const std::string& path, const CheckpointOptions& options,
                                       const Checkpointed& state) {
  save(path, as_stored(options.fields, StoredGrids::any, path), {}, options, state);
}

detail::Checkpointed detail::load_checkpoint_of_fields(const std::string& path, const CheckpointOptions& options) {
  return load(path, as_stored(options.fields, StoredGrids::any, path), {}, options);
}

std::string checksum(const AnyField& field) {
  const StoredField stored(field);
  std::string text;
  stored.group().collectively("checksum", [&] { text = sum_on_devices(stored).text(); });
  return text;
}

}  // namespace yoke
