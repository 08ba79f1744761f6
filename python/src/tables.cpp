#include <filesystem>
#include <optional>
#include <tuple>

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <yoke/table/detail/table.hpp>

#include "bindings.hpp"
#include "fields.hpp"

// yoke/tables.py gives every array its table's type, and holds a lock during each call.

namespace yoke::python {
namespace {

using detail::table::Kind;
using detail::table::Table;
using detail::table::UntypedArrays;
using Column = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using OptionalColumn = std::optional<Column>;

UntypedArrays untyped(const OptionalColumn& column) {
  if (!column) return {};
  return {{{const_cast<void*>(column->data()), column->size()}}};
}

void construct(Table* table, const Team& team, Kind kind, const std::string& key, const std::string& value,
               std::size_t capacity, bool grow, bool wrap_sums, const std::optional<std::filesystem::path>& file) {
  const detail::table::Schema schema{kind, element_type_named(key), element_type_named(value)};
  const TableOptions options{.capacity = capacity, .grow = grow, .wrap_sums = wrap_sums};
  new (table) Table(file ? Table(team, schema, options, *file) : Table(team, schema, options));
}

/// The count of new keys, the bits of the keys and values that found no room, and the reason if memory ran out.
auto insert(Table& table, const Column& keys, const OptionalColumn& values, std::optional<Combine> combine,
            const OptionalColumn& outcomes) {
  const UntypedArrays given = untyped(values);
  detail::table::Report done = table.insert(untyped(keys), values ? &given : nullptr, combine, untyped(outcomes));
  return std::tuple(done.new_keys, std::move(done.not_stored), std::move(done.values_not_stored),
                    std::string(done.shortage ? done.shortage->what() : ""));
}

}  // namespace

void bind_tables(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Kind>(module, "TableKind")
      .value("map", Kind::map)
      .value("set", Kind::set)
      .value("multimap", Kind::multimap);
  nb::enum_<Combine>(module, "Combine")
      .value("sum", Combine::sum)
      .value("min", Combine::min)
      .value("max", Combine::max);

  module.attr("ADDED") = static_cast<int>(Insertion::added);

  nb::class_<Table>(module, "Table")
      .def("__init__", construct, "team"_a, "kind"_a, "key"_a, "value"_a, "capacity"_a, "grow"_a, "wrap_sums"_a,
           "file"_a.none(), WithoutGil())
      .def("insert", insert, "keys"_a, "values"_a.none(), "combine"_a.none(), "outcomes"_a.none(), WithoutGil())
      .def(
          "erase", [](Table& table, const Column& keys) { return table.erase(untyped(keys)); }, WithoutGil())
      .def(
          "find",
          [](Table& table, const Column& keys, const OptionalColumn& values, const OptionalColumn& found) {
            table.find(untyped(keys), untyped(values), untyped(found));
          },
          "keys"_a, "values"_a.none(), "found"_a.none(), WithoutGil())
      .def(
          "retrieve_all",
          [](Table& table, const Column& keys, const Column& values) {
            table.retrieve_all(untyped(keys), untyped(values));
          },
          WithoutGil())
      .def(
          "export_to",
          [](Table& table, const Column& keys, const OptionalColumn& values) {
            table.export_to(untyped(keys), untyped(values));
          },
          "keys"_a, "values"_a.none(), WithoutGil())
      .def(
          "save", [](Table& table, const std::filesystem::path& path) { table.save(path); }, WithoutGil())
      .def("size", &Table::size, WithoutGil())
      .def("local_size", &Table::local_size, WithoutGil())
      .def("capacity", &Table::capacity, WithoutGil())
      .def("reserve", &Table::reserve, WithoutGil())
      .def("clear", &Table::clear, WithoutGil());
}

}  // namespace yoke::python
