#include <optional>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/io/array_file.hpp>

#include "stencil/slabs.hpp"

namespace yoke {

void AnyField::load(const std::string& path) {
  ProcessGroup& group = state_->grid->team.processes();
  group.collectively("Field::load", [&] {
    std::unique_ptr<ArrayReader> array;
    group.agree([&] { array = open_array(path); });
    load(*array);
  });
}

void AnyField::load(const ArrayReader& array, const SlabVisitor& inspect) {
  const ArrayInfo mine = info();
  if (array.dimensions() != mine.dimensions || array.shape() != mine.shape) {
    throw InputError(fmt::format("{} has shape {}, but field \"{}\" has shape {}", array.name(),
                                 to_string(array.shape(), array.dimensions()), name(),
                                 to_string(mine.shape, mine.dimensions)));
  }
  const auto cut = [&](const Box<3>& box, std::int64_t max_cells) { return array.slabs(box, max_cells); };
  detail::upload_slabs(*state_, mine.whole(), cut, [&](const Box<3>& slab, void* cells) {
    array.read(slab, mine.type, cells);
    if (inspect) inspect(slab, cells);
  });
}

void AnyField::save(const std::string& path) const {
  ProcessGroup& group = state_->grid->team.processes();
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

}  // namespace yoke
