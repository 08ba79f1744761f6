#include <optional>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/io/array_file.hpp>
#include <yoke/io/same_files.hpp>

#include "stencil/files/stored_fields.hpp"
#include "stencil/slabs.hpp"

namespace yoke {

ArrayInfo AnyField::info() const {
  const Domain& domain = state()->grid->domain();
  return {domain.dimensions, domain.size, state()->in_files.element, state()->in_files.components};
}

void AnyField::load(const std::string& path) {
  ProcessGroup& group = state()->grid->team.processes();
  group.collectively("Field::load", [&] {
    std::unique_ptr<ArrayReader> array;
    group.agree([&] { array = open_array(path, detail::last_axis_of(*this)); });
    load(*array);
  });
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the field
void AnyField::load(const ArrayReader& array, const SlabVisitor& inspect) {
  require_same_files(state()->grid->team.processes(), array.files());
  ArrayInfo mine = info();
  if (array.type().kind == ElementType::Kind::opaque)
    mine = {mine.dimensions, mine.shape, state()->type};  // any cell's bytes
  if (array.info().extents() != mine.extents()) {
    throw InputError(fmt::format("{} has shape ({}), but field \"{}\" has shape ({})", array.name(),
                                 fmt::join(array.info().extents(), ", "), name(), fmt::join(mine.extents(), ", ")));
  }
  if (array.info().components != mine.components) {
    throw InputError(fmt::format("field \"{}\" needs {} opened with LastAxis::{}", name(), array.name(),
                                 mine.components > 0 ? "components" : "x"));
  }
  const auto cut = [&](const Box<3>& box, std::int64_t max_cells) { return array.slabs(box, max_cells); };
  detail::upload_slabs(*state(), mine.whole(), cut, [&](const Box<3>& slab, void* cells) {
    array.read(slab, mine.type, cells);
    if (inspect) inspect(slab, cells);
  });
}

void AnyField::save(const std::string& path) const {
  ProcessGroup& group = state()->grid->team.processes();
  group.collectively("Field::save", [&] {
    std::optional<ArrayFile> file;
    group.agree([&] {
      if (group.rank() == 0) file.emplace(path, info(), name());
    });
    visit([&](const Box<3>& slab, const void* cells) { file->write(slab, cells); });
    group.agree([&] {
      if (file) file->commit();
    });
  });
}

void AnyField::draw(const std::string& path, const DrawOptions& options) const {
  ProcessGroup& group = state()->grid->team.processes();
  group.collectively("Field::draw", [&] {
    std::optional<PlanePicture> drawing;
    std::optional<OutputFile> file;
    group.agree([&] {
      drawing.emplace(fmt::format("field \"{}\"", name()), info(), options);
      if (group.rank() == 0) file.emplace(Target{path, FileKind::png});
    });
    detail::download_slabs(*state(), drawing->plane(), detail::Audience::first_rank,
                           [&](const Box<3>& slab, const void* cells) { drawing->add(slab, cells); });
    group.agree([&] {
      if (file) drawing->picture().save_png(*file);
    });
  });
}

}  // namespace yoke
