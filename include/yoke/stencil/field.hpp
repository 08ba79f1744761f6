#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <yoke/io/array.hpp>
#include <yoke/io/plane_picture.hpp>
#include <yoke/runtime/stream.hpp>
#include <yoke/stencil/boundary.hpp>
#include <yoke/stencil/grid.hpp>

namespace yoke {

namespace detail {
struct FieldState;

/// A box that remembers how many dimensions its user gave it.
struct AnyBox {
  template <int N>
  AnyBox(const Box<N>& given) : box(in_3d(given)), dimensions(N) {}  // NOLINT(google-explicit-constructor)
  AnyBox(const Box<3>& wide, int given_dimensions) : box(wide), dimensions(given_dimensions) {}

  Box<3> box;
  int dimensions;
};
}  // namespace detail

/// One device's cells of a field, for other libraries and your own kernels. Indices always have three axes; on a 1D or
/// 2D grid the leading ones are 0. No step may use the field while the view exists. Destroying the view waits for
/// `stream`.
template <class T>
struct LocalView {
  T* data;           ///< the cell at `box.begin`; null if the device has none
  Box<3> box;        ///< the cells that the device owns
  Index<3> strides;  ///< in cells; the last is 1
  Stream stream;     ///< issue work on these cells to this stream
  std::shared_ptr<void> state;
};

/// A field of any element type.
class AnyField {
 public:
  /// Receives a box, always with three axes, and its cells packed in C order.
  using SlabVisitor = std::function<void(const Box<3>& slab, const void* cells)>;

  explicit AnyField(std::shared_ptr<detail::FieldState> state) : state_(std::move(state)) {}

  [[nodiscard]] const std::string& name() const;
  /// The shape and element type that the field has in a file. Cells that are arrays of numbers add a last axis.
  [[nodiscard]] ArrayInfo info() const;

  /// Reads a .npy file or "FILE.h5:/dataset" of the grid's shape, converting numbers. Each rank reads only its part.
  void load(const std::string& path);
  /// `inspect` sees each slab before it is stored, and may throw.
  void load(const ArrayReader& array, const SlabVisitor& inspect = {});
  /// Writes "FILE.npy", "FILE.h5" or "FILE.h5:/dataset". A failed write leaves no partial file.
  void save(const std::string& path) const;
  /// Writes a PNG picture of the field, or in 3D of one plane.
  void draw(const std::string& path, const DrawOptions& options = {}) const;

  /// Calls `visitor` on rank 0 for the whole field, one slab of bounded size at a time. If `visitor` throws, every rank
  /// throws.
  void visit(const SlabVisitor& visitor) const;
  /// Like `visit`, but each rank visits its own cells, so none are sent between ranks.
  void visit_local(const SlabVisitor& visitor) const;

  [[nodiscard]] const std::shared_ptr<detail::FieldState>& state() const { return detail::checked(state_, "Field"); }

 protected:
  using SlabSource = std::function<void(const Box<3>& slab, void* cells)>;

  AnyField(const AnyGrid& grid, std::string name, ElementType type, CellType in_files,
           const std::vector<detail::AnyEnds>& boundaries);
  void fill_box(const detail::AnyBox& box, const void* value);
  void generate_box(const detail::AnyBox& box, const SlabSource& source);
  void write_box(const detail::AnyBox& box, std::span<const std::byte> cells);
  void read_box(const detail::AnyBox& box, std::span<std::byte> cells) const;
  [[nodiscard]] detail::AnyBox whole() const;
  [[nodiscard]] LocalView<void> view(int local, bool writes) const;

 private:
  std::shared_ptr<detail::FieldState> state_;
};

/// A value in each cell of a grid, initially zero. Copies refer to the same field. Memory is allocated on first use.
template <class T>
class Field : public AnyField {
  static_assert(std::is_trivially_copyable_v<T> && std::is_default_constructible_v<T>,
                "yoke: a field's elements must be trivially copyable and default constructible");
  static_assert(alignof(T) <= 16, "yoke: a field's elements may be aligned to at most 16 bytes");

 public:
  using Element = T;

  /// `name` is for messages and files. `boundaries` say what a stage reads beyond the field's sides: one entry for all
  /// axes, or one for each, as in `{periodic, {fixed_value(1.0), zero_flux}}`. Without any, they are the grid's.
  Field(const AnyGrid& grid, std::string name, const std::vector<Ends<T>>& boundaries = {})
      : AnyField(grid, std::move(name), element_type_of<T>(), cell_type_of<T>(), erased(boundaries)) {}

  void fill(const T& value) { fill_box(whole(), &value); }
  template <int N>
  void fill(const Box<N>& box, const T& value) {
    fill_box(box, &value);
  }

  /// Sets each cell to `value_at(Index<N>)`, which runs on the host, and only for this process's cells.
  template <int N, class Function>
    requires std::is_invocable_v<Function, Index<N>>
  void fill(const Box<N>& box, Function value_at) {
    generate_box(box, [&](const Box<3>& slab, void* cells) {
      T* cell = static_cast<T*>(cells);
      for (Index<3> at = slab.begin; at[0] < slab.end[0]; ++at[0]) {
        for (at[1] = slab.begin[1]; at[1] < slab.end[1]; ++at[1]) {
          for (at[2] = slab.begin[2]; at[2] < slab.end[2]; ++at[2]) *cell++ = value_at(last_axes<N>(at));
        }
      }
    });
  }

  /// `cells` holds the whole box, in C order. Each process copies the cells that it owns.
  template <int N>
  void write(const Box<N>& box, std::span<const T> cells) {
    write_box(box, std::as_bytes(cells));
  }

  /// Every process receives the whole box, in C order.
  template <int N>
  void read(const Box<N>& box, std::span<T> cells) const {
    read_box(box, std::as_writable_bytes(cells));
  }
  template <int N>
  [[nodiscard]] std::vector<T> gather(const Box<N>& box) const {
    std::vector<T> cells(box.cells());
    read(box, std::span(cells));
    return cells;
  }
  template <int N>
  [[nodiscard]] T at(const Index<N>& index) const {
    T cell{};
    read(Box<N>{index, index + last_axes<N>(Index<3>{1, 1, 1})}, std::span(&cell, 1));
    return cell;
  }

  /// A view of the cells on one of `team.local_devices()`. A const field gives a read-only view, which saves the next
  /// step from refreshing the halo.
  [[nodiscard]] LocalView<T> local(int device = 0) { return typed<T>(view(device, true)); }
  [[nodiscard]] LocalView<const T> local(int device = 0) const { return typed<const T>(view(device, false)); }

 private:
  static std::vector<detail::AnyEnds> erased(const std::vector<Ends<T>>& boundaries) {
    std::vector<detail::AnyEnds> all;
    all.reserve(boundaries.size());
    for (const Ends<T>& ends : boundaries) all.push_back(ends.state());
    return all;
  }

  template <class U>
  static LocalView<U> typed(const LocalView<void>& view) {
    return {static_cast<U*>(view.data), view.box, view.strides, view.stream, view.state};
  }
};

}  // namespace yoke
