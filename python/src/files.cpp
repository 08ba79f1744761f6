#include <filesystem>
#include <map>
#include <optional>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <yoke/stencil/time_series.hpp>

#include "bindings.hpp"
#include "fields.hpp"
#include "stencil/files/checkpoint_of_fields.hpp"
#include "stencil/state.hpp"

namespace yoke::python {
namespace {

using Path = std::filesystem::path;
using NamedArrays = std::map<std::string, ArrayField*>;

/// Files identify fields by name, and arrays have none. This makes a named field for each array, without memory of its
/// own.
std::vector<AnyField> named_fields(const NamedArrays& arrays) {
  std::vector<AnyField> fields;
  for (const auto& [name, array] : arrays) fields.push_back(NumberField(array->grid(), name, array->type()));
  return fields;
}

/// While this lives, the fields from `named_fields` share their arrays' memory.
class SharedMemory {
 public:
  SharedMemory(const std::vector<AnyField>& fields, const NamedArrays& arrays, bool writes) : fields_(fields) {
    for (const auto& [name, array] : arrays) {
      // A view allocates the memory, and tells the array if its cells may change.
      std::ignore = array->field().view(0, writes);
      array->grid().state()->sync();
    }
    for (const AnyField& field : fields) field.state()->current = arrays.at(field.name())->field().state()->current;
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() {
    for (const AnyField& field : fields_) field.state()->current.reset();
  }

 private:
  const std::vector<AnyField>& fields_;
};

void save_arrays(const Path& path, const NamedArrays& arrays, const detail::Checkpointed& state,
                 const CheckpointValues& settings, bool overwrite) {
  const CheckpointOptions options{.fields = named_fields(arrays), .settings = settings, .overwrite = overwrite};
  const SharedMemory shared(options.fields, arrays, false);
  detail::save_checkpoint_of_fields(path, options, state);
}

detail::Checkpointed load_arrays(const Path& path, const NamedArrays& arrays, const CheckpointValues& settings) {
  const CheckpointOptions options{.fields = named_fields(arrays), .settings = settings};
  const SharedMemory shared(options.fields, arrays, true);
  return detail::load_checkpoint_of_fields(path, options);
}

/// A time series. Each frame may save different arrays, provided that their names, shape and types are those of the
/// first.
class Series {
 public:
  Series(const Path& path, const NamedArrays& arrays, std::vector<double> spacing, std::optional<int> kept_frames)
      : fields_(named_fields(arrays)), series_(path, fields_, {std::move(spacing), kept_frames}) {}

  void save(double time, const NamedArrays& arrays) {
    const SharedMemory shared(fields_, arrays, false);
    series_.save(time);
  }
  [[nodiscard]] int frames() const { return series_.frames(); }

 private:
  std::vector<AnyField> fields_;
  TimeSeries series_;
};

/// The shape and type of the array in a file.
std::pair<Sizes, std::string> describe_file(const Team& team, const Path& path) {
  std::pair<Sizes, std::string> found;
  team.processes().collectively("opening an array", [&] {
    team.processes().agree([&] {
      const ArrayInfo info = open_array(path)->info();
      found = {info.extents(), to_string(info.type)};
    });
  });
  return found;
}

void draw(ArrayField& array, const Path& path, const std::optional<std::pair<double, double>>& range, int axis,
          std::optional<std::int64_t> plane) {
  DrawOptions options{.axis = axis, .plane = plane};
  if (range) options.range = {range->first, range->second};
  array.field().draw(path, options);
}

}  // namespace

void bind_files(nb::module_& module) {
  using namespace nb::literals;
  module.def("describe_file", describe_file, WithoutGil());
  module.def("load", [](ArrayField& array, const Path& path) { array.field().load(path); }, WithoutGil());
  module.def("save", [](ArrayField& array, const Path& path) { array.field().save(path); }, WithoutGil());
  module.def("draw", draw, "field"_a, "path"_a, "range"_a.none(), "axis"_a, "plane"_a.none(), WithoutGil());
  module.def("save_checkpoint", save_arrays, WithoutGil());
  module.def("load_checkpoint", load_arrays, WithoutGil());
  nb::class_<Series>(module, "Series")
      .def(nb::init<const Path&, const NamedArrays&, std::vector<double>, std::optional<int>>(), "path"_a, "fields"_a,
           "spacing"_a, "kept_frames"_a.none(), WithoutGil())
      .def("save", &Series::save, WithoutGil())
      .def_prop_ro("frames", &Series::frames);
}

}  // namespace yoke::python
