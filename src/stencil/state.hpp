#pragma once

// What the public handles of grids, fields and profiles point to.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <yoke/runtime/memory.hpp>
#include <yoke/stencil/field.hpp>

#include "stencil/run/layout.hpp"

namespace yoke::detail {

struct GridState {
  Team team;
  Decomposition decomposition;
  SplitOptions split;
  /// One for each local device, shared by all the grids made from one. Every public call leaves them idle.
  std::vector<Stream> streams;
  /// The layout that the latest step needed. A field moves to it when a step next uses the field. Null for a grid of
  /// faces, which uses the layout of `cells`.
  std::shared_ptr<const Layout> layout;
  /// Once a field has memory, or the user has seen the decomposition, the tuner may not change it.
  bool split_is_settled = false;

  std::shared_ptr<GridState> cells;  ///< for a grid of faces, the grid that they lie between
  Index<3> extra{};                  ///< 1 on the axes where it has one more face than `cells` has cells
  std::shared_ptr<GridState> finer;  ///< for a coarsened grid, the grid that it was made from
  Index<3> halved{};
  /// The grids derived from this one, by their `extra` and `halved`, so that asking twice returns the same grid.
  std::map<std::array<std::int64_t, 6>, std::weak_ptr<GridState>> derived;

  /// The grid whose layout this one's fields lie in.
  [[nodiscard]] GridState& level() { return cells ? *cells : *this; }
  /// The grid that the user made.
  [[nodiscard]] const GridState& root() const;
  [[nodiscard]] const Domain& domain() const { return decomposition.domain; }
  [[nodiscard]] int local_count() const { return static_cast<int>(streams.size()); }
  [[nodiscard]] const Box<3>& owned(int local) const { return decomposition.parts[team.first_local() + local]; }
  void sync() const {
    for (const Stream& stream : streams) stream.sync();
  }
  /// Throws InputError, naming `user`, unless the box has the grid's dimensions and lies within it.
  void check_box(const AnyBox& box, std::string_view user) const;
};

struct FieldState : Claimable {
  FieldState(std::shared_ptr<GridState> its_grid, std::string its_name, ElementType cell, Sides its_sides)
      : grid(std::move(its_grid)), name(std::move(its_name)), type(cell), sides(std::move(its_sides)) {}

  std::shared_ptr<GridState> grid;
  std::string name;
  ElementType type;
  CellType in_files{type};
  Sides sides;
  Index<3> staggered{};                          ///< see AnyGrid::staggered
  std::shared_ptr<Storage> current;              ///< null until first used
  Reach valid_halo;                              ///< the halo cells of `current` that hold their owners' values
  std::vector<std::shared_ptr<Storage>> spares;  ///< for `next`, and for rollback
  bool is_written = false;                       ///< by the user or a step, so it may no longer be all zeros
  std::uint64_t revision = 0;                    ///< rises, on every rank alike, whenever its cells may change
  bool is_watched = false;                       ///< a solver was made from it, and compares `revision`
  bool is_scratch = false;                       ///< internal to a solver; left out of `Step::fields` and checkpoints
  std::weak_ptr<void> view;                      ///< alive while a LocalView is

  /// `current`, allocated if need be. Throws InputError while a step is running on the field.
  Storage& storage();
  /// Moves the field to the grid's layout, and gives it at least `copies` buffers. The grid's streams may still be
  /// zeroing them on return.
  void lay_out(int copies);
  /// All of the field's buffers, with `current` first.
  [[nodiscard]] std::vector<std::shared_ptr<Storage>> copies() const;
};

struct ProfileState {
  std::shared_ptr<GridState> grid;
  int axis = 0;                 ///< among the three axes
  std::vector<Buffer> values;   ///< the whole axis, on each local device
  std::size_t zero_offset = 0;  ///< the bytes before index 0, which are the ghosts'
};

}  // namespace yoke::detail
