#include <algorithm>
#include <mutex>

#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <yoke/core/error.hpp>

#include "bindings.hpp"
#include "fields.hpp"
#include "interop/cuda.hpp"
#include "stencil/state.hpp"

namespace yoke::python {
namespace {

AnyGrid new_grid(const Team& team, const Sizes& size) {
  const Index<3> wide = index_of(size, 1);
  if (size.size() == 1) return Grid<1>(team, last_axes<1>(wide));
  if (size.size() == 2) return Grid<2>(team, last_axes<2>(wide));
  return Grid<3>(team, wide);
}

/// Copies a box between fields whose grids may be split differently. Within one process it copies from device to
/// device. Between ranks or teams it goes through the host.
void copy_cells(NumberField& to, const NumberField& from, const detail::AnyBox& box) {
  detail::FieldState& target = *to.state();
  detail::FieldState& source = *from.state();
  if (target.grid->team != source.grid->team ||
      (target.grid != source.grid && target.grid->team.processes().size() > 1)) {
    constexpr std::int64_t slab_cells = 1 << 21;
    for (const Box<3>& slab : slabs_of(box.box, slab_cells)) {
      std::vector<std::byte> cells(slab.cells() * source.type.size);
      from.read_box({slab, box.dimensions}, cells);
      to.write_box({slab, box.dimensions}, cells);
    }
    return;
  }
  target.grid->team.processes().collectively("copying an array", [&] {
    const detail::Storage& read = source.storage();
    const detail::Storage& written = target.storage();
    for (int receiver = 0; receiver < target.grid->local_count(); ++receiver) {
      for (int sender = 0; sender < source.grid->local_count(); ++sender) {
        const Box<3> cells = box.box & target.grid->owned(receiver) & source.grid->owned(sender);
        if (cells.empty()) continue;
        copy({written.address(receiver, cells.begin), written.pitch(receiver), read.address(sender, cells.begin),
              read.pitch(sender), detail::extent_of(cells, source.type.size)},
             target.grid->streams[receiver]);
      }
    }
    target.grid->sync();
    target.valid_halo = {};
    target.is_written = true;
    ++target.revision;
  });
}

}  // namespace

Index<3> index_of(const Sizes& sizes, std::int64_t fill) {
  if (sizes.empty() || sizes.size() > 3)
    throw InputError(fmt::format("an array has one to three dimensions, not {}", sizes.size()));
  Index<3> index{fill, fill, fill};
  std::ranges::copy(sizes, index.at + 3 - sizes.size());
  return index;
}

ElementType element_type_named(const std::string& name) {
  for (const ElementType type :
       {element_type_of<bool>(), element_type_of<std::int8_t>(), element_type_of<std::int16_t>(),
        element_type_of<std::int32_t>(), element_type_of<std::int64_t>(), element_type_of<std::uint8_t>(),
        element_type_of<std::uint16_t>(), element_type_of<std::uint32_t>(), element_type_of<std::uint64_t>(),
        element_type_of<float>(), element_type_of<double>()}) {
    if (to_string(type) == name) return type;
  }
  throw InputError(fmt::format("an array holds bools, integers, float32 or float64, not {}", name));
}

std::shared_ptr<const AnyGrid> shared_grid(const Team& team, const Sizes& size) {
  static std::mutex mutex;
  static std::map<std::pair<const void*, Sizes>, std::weak_ptr<const AnyGrid>> grids;
  const std::scoped_lock lock(mutex);
  std::erase_if(grids, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const AnyGrid>& known = grids[{&team.impl(), size}];
  std::shared_ptr<const AnyGrid> grid = known.lock();
  team.processes().collectively("making an array", [&] {
    const char mine = grid ? 1 : 0;  // one rank may have collected its garbage sooner than another
    if (std::ranges::min(team.processes().all_gather_values<char>({&mine, 1})) != 0) return;
    known = grid = std::make_shared<const AnyGrid>(new_grid(team, size));
    grid->state()->split_is_settled = true;
  });
  return grid;
}

ArrayField::ArrayField(const Team& team, Sizes shape, ElementType type)
    : shape_(std::move(shape)), type_(type), grid_(shared_grid(team, shape_)), field_(*grid_, "array", type) {}

void ArrayField::await_borrowers() const {
  if (field_.state()->view.expired()) return;
  for (const Device& device : team().local_devices()) await_other_libraries(device);
}

void ArrayField::write(std::span<const std::byte> cells) {
  await_borrowers();
  field_.write_box(box(), cells);
}

void ArrayField::read(std::span<std::byte> cells) const {
  await_borrowers();
  field_.read_box(box(), cells);
}

const AnyGrid& ArrayField::grid() {
  await_borrowers();
  if (grid_->domain().cells() != box().box) on_grid(shared_grid(team(), shape_));
  return *grid_;
}

NumberField& ArrayField::field() {
  grid();
  return field_;
}

NumberField& ArrayField::on_grid(const std::shared_ptr<const AnyGrid>& grid) {
  if (grid == grid_) return field_;
  if (!field_.state()->view.expired())
    throw InputError("an array cannot move while a part of it is borrowed; release the part first");
  NumberField moved(*grid, field_.name(), type());
  if (field_.state()->current || field_.state()->in_use) copy_cells(moved, field_, box());
  grid_ = grid;
  return field_ = moved;
}

void ArrayField::copy_from(const ArrayField& source) {
  if (source.shape_ != shape_ || source.type() != type())
    throw InputError("an array can be copied only to one of the same shape and type");
  await_borrowers();
  source.await_borrowers();
  copy_cells(field_, source.field_, box());
}

void bind_fields(nb::module_& module) {
  using namespace nb::literals;
  using Read = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
  using Written = nb::ndarray<nb::c_contig, nb::device::cpu>;
  nb::class_<ArrayField>(module, "Field", "The cells of an Array.")
      .def(
          "__init__",
          [](ArrayField* self, const Team& team, const Sizes& shape, const std::string& dtype) {
            new (self) ArrayField(team, shape, element_type_named(dtype));
          },
          "team"_a, "shape"_a, "dtype"_a, WithoutGil())
      .def_prop_ro("team", [](const ArrayField& self) { return self.team(); })
      .def_prop_ro("shape", &ArrayField::shape)
      .def_prop_ro("dtype", [](const ArrayField& self) { return to_string(self.type()); })
      .def(
          "write",
          [](ArrayField& self, const Read& cells) {
            self.write({static_cast<const std::byte*>(cells.data()), cells.nbytes()});
          },
          "cells"_a.noconvert(), WithoutGil())
      .def(
          "read",
          [](const ArrayField& self, const Written& cells) {
            self.read({static_cast<std::byte*>(cells.data()), cells.nbytes()});
          },
          "cells"_a.noconvert(), WithoutGil())
      .def("copy_from", &ArrayField::copy_from, "source"_a, WithoutGil());
}

}  // namespace yoke::python
