// A table's contents on their way out, to arrays, visitors and files, and back in from files.

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <yoke/io/hdf5.hpp>
#include <yoke/io/same_files.hpp>

#include "table/arguments.hpp"
#include "table/state.hpp"

namespace yoke::detail::table {
namespace {

constexpr std::int64_t format_version = 1;
constexpr std::size_t piece_items = std::size_t{1} << 22;

std::string format_name(Kind kind) {
  return kind == Kind::map ? "yoke map" : kind == Kind::set ? "yoke set" : "yoke multimap";
}

Box<3> stretch(std::int64_t first, std::int64_t count) { return {{0, 0, first}, {1, 1, first + count}}; }

/// Entries in host memory.
class HostItems {
 public:
  explicit HostItems(const Items& like) : like_(like) {}

  Items fit(std::size_t count) {
    keys_.resize(std::max(keys_.size(), count * like_.keys.bytes));
    values_.resize(std::max(values_.size(), count * like_.values.bytes));
    return {like_.keys.over(keys_.data()), like_.values.over(values_.data()), count};
  }

 private:
  Items like_;
  std::vector<std::byte> keys_;
  std::vector<std::byte> values_;
};

/// A saved table whose kind, version and types have been checked.
struct SavedTable {
  SavedTable(const std::string& path, const Schema& schema) {
    const Hdf5Reader file(path);
    const auto number = [&](const char* name) {
      const std::optional<Hdf5Attribute> value = file.attribute(name);
      const auto* found = value ? std::get_if<std::int64_t>(&*value) : nullptr;
      if (found == nullptr || *found < 0) throw InputError(fmt::format("{} has no valid attribute \"{}\"", path, name));
      return *found;
    };
    const auto open = [&](const char* name, const ElementType& type) {
      std::unique_ptr<ArrayReader> array = file.open(name);
      if (array->info() == ArrayInfo{1, {1, 1, entries}, type}) return array;
      throw InputError(fmt::format("{} holds {} of {}, but this table needs {} of {}", array->name(),
                                   to_string(array->shape(), array->dimensions()), to_string(array->type()), entries,
                                   to_string(type)));
    };
    if (file.attribute("format") != Hdf5Attribute(format_name(schema.kind))) {
      throw InputError(fmt::format("{} is not a saved {}", path, format_name(schema.kind)));
    }
    if (const std::int64_t version = number("version"); version != format_version) {
      throw InputError(fmt::format("{} has version {} of the table format, and this yoke reads version {}", path,
                                   version, format_version));
    }
    entries = number("entries");
    distinct_keys = std::min(entries, number("distinct_keys"));
    if (entries > 0) keys = open("keys", schema.key);
    if (entries > 0 && schema.kind != Kind::set) values = open("values", schema.value);
  }

  std::int64_t entries;
  std::int64_t distinct_keys;
  std::unique_ptr<ArrayReader> keys;
  std::unique_ptr<ArrayReader> values;
};

}  // namespace

void Part::for_each_piece(const Items& like, const std::function<void(const Items&)>& use) {
  if (!lists) return shard.for_each_piece(like, use);
  const Items& pairs = lists->pairs();
  for (std::size_t first = 0; first < pairs.count; first += piece_items) {
    use(pairs.part(first, std::min(piece_items, pairs.count - first)));
  }
}

void Table::export_to(const UntypedArrays& keys, const UntypedArrays& values) {
  State& state = this->state();
  std::vector<std::size_t> sizes(state.parts.size());
  std::ranges::transform(state.parts, sizes.begin(), &Part::size);
  if (state.schema.kind == Kind::set && !values.parts.empty()) throw InputError("a set has no values to export");
  const auto key_parts = parts_of(keys, state.like.keys, sizes, Use::output, "exported keys");
  const auto value_parts = parts_of(values, state.like.values, sizes, Use::optional_output, "exported values");
  for (int local = 0; Part& part : state.parts) {
    Items rest{key_parts[local], value_parts[local]};
    part.for_each_piece(state.like, [&](const Items& piece) {
      copy_items(part.stream, rest, piece);
      part.stream.sync();
      rest = rest.part(piece.count, 0);
    });
    ++local;
  }
}

void Table::visit_local(const Visitor& visitor) {
  HostItems memory(state().like);
  for (Part& part : state().parts) {
    part.for_each_piece(state().like, [&](const Items& piece) {
      const Items here = memory.fit(piece.count);
      copy_items(part.stream, here, piece);
      part.stream.sync();
      visitor(here.keys.data, here.values.data, here.count);
    });
  }
}

/// The ranks take turns. All hear of each piece, so that none waits long for its next message.
void Table::visit(const Visitor& visitor) {
  ProcessGroup& processes = state().processes();
  if (processes.size() == 1) return visit_local(visitor);
  const Items& like = state().like;
  std::exception_ptr failure;
  const auto show = [&](const void* keys, const void* values, std::size_t count) {
    try {
      if (!failure) visitor(keys, values, count);
    } catch (...) {
      failure = std::current_exception();
    }
  };
  const auto announce = [&](std::size_t count, int speaker) {
    processes.broadcast(std::as_writable_bytes(std::span(&count, 1)), speaker);
    return count;
  };
  const auto speak = [&](const void* keys, const void* values, std::size_t count) {
    announce(count, processes.rank());
    if (processes.rank() == 0) return show(keys, values, count);
    processes.send({static_cast<const std::byte*>(keys), count * like.keys.bytes}, 0);
    processes.send({static_cast<const std::byte*>(values), count * like.values.bytes}, 0);
  };
  HostItems memory(like);
  const auto listen = [&](int speaker) {
    while (const std::size_t count = announce(0, speaker)) {
      if (processes.rank() != 0) continue;
      const Items here = memory.fit(count);
      processes.receive({here.keys.at(0), count * like.keys.bytes}, speaker);
      processes.receive({here.values.at(0), count * like.values.bytes}, speaker);
      show(here.keys.data, here.values.data, count);
    }
  };

  processes.collectively("gathering a table", [&] {
    for (int speaker = 0; speaker < processes.size(); ++speaker) {
      if (speaker == processes.rank()) {
        visit_local(speak);
        announce(0, speaker);
      } else {
        listen(speaker);
      }
    }
    processes.agree([&] {
      if (failure) std::rethrow_exception(failure);
    });
  });
}

void Table::save(const std::string& path) {
  const Schema& schema = state().schema;
  ProcessGroup& processes = state().processes();
  const auto entries = static_cast<std::int64_t>(size());
  const auto distinct = static_cast<std::int64_t>(distinct_keys());
  processes.collectively("saving a table", [&] {
    std::optional<Hdf5Writer> file;
    ArrayWriter* key_array = nullptr;
    ArrayWriter* value_array = nullptr;
    processes.agree([&] {
      if (processes.rank() != 0) return;
      file.emplace(Target{path, FileKind::table});
      file->add_attribute("format", format_name(schema.kind));
      file->add_attribute("version", format_version);
      file->add_attribute("entries", entries);
      file->add_attribute("distinct_keys", distinct);
      if (entries == 0) return;
      key_array = &file->add_dataset("keys", {1, {1, 1, entries}, schema.key});
      if (schema.kind != Kind::set) value_array = &file->add_dataset("values", {1, {1, 1, entries}, schema.value});
    });
    std::int64_t written = 0;
    visit([&](const void* keys, const void* values, std::int64_t count) {
      key_array->write(stretch(written, count), keys);
      if (value_array != nullptr) value_array->write(stretch(written, count), values);
      written += count;
    });
    processes.agree([&] {
      if (file) file->commit();
    });
  });
}

/// The ranks read alternate pieces of the file, and insert them like any other input.
Table::Table(const Team& team, const Schema& schema, const TableOptions& options, const std::string& path)
    : Table(team, schema, options) {
  ProcessGroup& processes = team.processes();
  processes.collectively("loading a table", [&] {
    std::optional<SavedTable> saved;
    processes.agree([&] { saved.emplace(path, schema); });
    require_same_files(processes, {path});
    reserve(saved->distinct_keys);
    const bool lists_not_stored = std::exchange(state().lists_not_stored, false);  // loading can return no list
    HostItems memory(state().like);
    const std::int64_t length = std::min<std::int64_t>(piece_items, saved->entries / processes.size() + 1);
    for (std::int64_t round = 0; round < saved->entries; round += length * processes.size()) {
      const std::int64_t first = round + length * processes.rank();
      const Items piece = memory.fit(std::clamp<std::int64_t>(saved->entries - first, 0, length));
      processes.agree([&] {
        if (piece.count == 0) return;
        saved->keys->read(stretch(first, piece.count), schema.key, piece.keys.data);
        if (saved->values) saved->values->read(stretch(first, piece.count), schema.value, piece.values.data);
      });
      const UntypedArrays values{{{piece.values.data, piece.count}}};
      const auto done = insert({{{piece.keys.data, piece.count}}}, saved->values ? &values : nullptr, {}, {});
      processes.agree([&] {
        if (done.shortage) throw OutOfMemory(*done.shortage);
      });
    }
    state().lists_not_stored = lists_not_stored;
    if (std::cmp_not_equal(size(), saved->entries)) throw InputError(fmt::format("{} holds a key twice", path));
  });
}

}  // namespace yoke::detail::table
