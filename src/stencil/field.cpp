#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "comm/require_memory.hpp"
#include "stencil/sides.hpp"
#include "stencil/slabs.hpp"
#include "stencil/state.hpp"

namespace yoke {
namespace detail {

Storage& FieldState::storage() {
  if (in_use) require_idle(fmt::format("field \"{}\"", name));
  if (!current) {
    std::vector<std::size_t> needed(grid->local_count());
    for (int local = 0; local < grid->local_count(); ++local) {
      needed[local] = grid->level().layout->parts[grid->team.first_local() + local].bytes(type.size);
    }
    require_memory(grid->team, needed);
    lay_out(1);
    grid->sync();
  }
  return *current;
}

void FieldState::lay_out(int copies) {
  const auto allocate = [&] {
    return std::make_shared<Storage>(grid->team, grid->streams, grid->level().layout, type.size);
  };
  grid->split_is_settled = true;
  std::erase_if(spares, [&](const auto& spare) { return spare->layout() != grid->level().layout; });
  if (!current) {
    current = allocate();
    valid_halo = {};
  }
  if (current->layout() != grid->level().layout) {
    const std::shared_ptr<Storage> moved = allocate();
    for (int local = 0; local < grid->local_count(); ++local) {
      const Box<3>& owned = grid->owned(local);
      if (owned.empty()) continue;
      copy({moved->address(local, owned.begin), moved->pitch(local), current->address(local, owned.begin),
            current->pitch(local), extent_of(owned, type.size)},
           grid->streams[local]);
    }
    grid->sync();
    current = moved;
    valid_halo = {};
  }
  while (std::ssize(spares) + 1 < copies) spares.push_back(allocate());
}

std::vector<std::shared_ptr<Storage>> FieldState::copies() const {
  std::vector<std::shared_ptr<Storage>> all = spares;
  if (current) all.insert(all.begin(), current);
  return all;
}

}  // namespace detail

namespace {

/// Copies the cells of `box` between packed arrays of the boxes `from_box` and `to_box`.
void copy_cells(const Box<3>& box, std::byte* to, const Box<3>& to_box, const std::byte* from, const Box<3>& from_box,
                std::size_t cell_bytes) {
  const auto offset = [&](const Box<3>& array, std::int64_t z, std::int64_t y) {
    const Index<3> at = Index<3>{z, y, box.begin[2]} - array.begin;
    return ((at[0] * array.extent(1) + at[1]) * array.extent(2) + at[2]) * cell_bytes;
  };
  for (std::int64_t z = box.begin[0]; z < box.end[0]; ++z) {
    for (std::int64_t y = box.begin[1]; y < box.end[1]; ++y) {
      std::memcpy(to + offset(to_box, z, y), from + offset(from_box, z, y), box.extent(2) * cell_bytes);
    }
  }
}

}  // namespace

AnyField::AnyField(const AnyGrid& grid, std::string name, ElementType type, CellType in_files,
                   const std::vector<detail::AnyEnds>& boundaries) {
  detail::Sides sides = detail::resolve_sides(*grid.state(), name, in_files, boundaries);
  state_ = std::make_shared<detail::FieldState>(grid.state(), std::move(name), type, std::move(sides));
  state_->in_files = in_files;
  state_->staggered = grid.staggered();
}

const std::string& AnyField::name() const { return state()->name; }

detail::AnyBox AnyField::whole() const { return {state()->grid->domain().cells(), state()->grid->domain().dimensions}; }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the field
void AnyField::fill_box(const detail::AnyBox& box, const void* value) {
  state()->grid->check_box(box, fmt::format("field \"{}\"", name()));
  detail::fill_cells(*state(), box.box, value);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the field
void AnyField::generate_box(const detail::AnyBox& box, const SlabSource& source) {
  state()->grid->check_box(box, fmt::format("field \"{}\"", name()));
  detail::upload_slabs(*state(), box.box, slabs_of, source);
}

void AnyField::write_box(const detail::AnyBox& box, std::span<const std::byte> cells) {
  detail::check_cells(*state(), box, cells.size());
  generate_box(box, [&](const Box<3>& slab, void* packed) {
    copy_cells(slab, static_cast<std::byte*>(packed), slab, cells.data(), box.box, state()->type.size);
  });
}

void AnyField::read_box(const detail::AnyBox& box, std::span<std::byte> cells) const {
  detail::check_cells(*state(), box, cells.size());
  detail::download_slabs(*state(), box.box, detail::Audience::everyone, [&](const Box<3>& slab, const void* packed) {
    copy_cells(slab, cells.data(), box.box, static_cast<const std::byte*>(packed), slab, state()->type.size);
  });
}

void AnyField::visit(const SlabVisitor& visitor) const {
  detail::download_slabs(*state(), whole().box, detail::Audience::first_rank, visitor);
}

void AnyField::visit_local(const SlabVisitor& visitor) const {
  detail::download_slabs(*state(), whole().box, detail::Audience::owner, visitor);
}

LocalView<void> AnyField::view(int local, bool writes) const {
  const detail::GridState& grid = *state()->grid;
  if (local < 0 || local >= grid.local_count()) {
    throw InputError(
        fmt::format("field \"{}\" has no local device {}: this process has {}", name(), local, grid.local_count()));
  }
  grid.team.processes().collectively("Field::local", [&] { state()->storage(); });
  const detail::Storage& storage = *state_->current;
  if (writes) state_->valid_halo = {};
  state_->is_written = state_->is_written || writes;
  if (writes) ++state_->revision;

  std::shared_ptr<void> pin = state()->view.lock();
  if (!pin) state()->view = pin = std::make_shared<std::shared_ptr<detail::FieldState>>(state_);
  const Stream stream = grid.streams[local];
  const auto release = [pin, stream](void*) mutable {
    try {
      stream.sync();
    } catch (const Error& error) {
      notice(error.what());
    }
    pin.reset();
  };
  const detail::PartLayout& part = storage.local_part(local);
  const Box<3>& owned = grid.owned(local);
  return {owned.empty() ? nullptr : storage.address(local, owned.begin),
          owned,
          {part.stride_z(), part.stride_y(), 1},
          stream,
          std::shared_ptr<void>(pin.get(), release)};
}

}  // namespace yoke
