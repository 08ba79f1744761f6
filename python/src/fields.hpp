#pragma once

// The cells of a `yoke.Array`.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <yoke/stencil/field.hpp>

namespace yoke::python {

/// Slowest axis first, with one to three entries.
using Sizes = std::vector<std::int64_t>;

/// Puts `fill` on the leading axes that are missing.
Index<3> index_of(const Sizes& sizes, std::int64_t fill = 0);

/// The type with this NumPy name, such as "float32". Throws InputError unless it is a bool, an integer or a float.
ElementType element_type_named(const std::string& name);

/// Collective. All arrays of one size on one team share a bounded grid, so that any of them can be used together in a
/// step.
std::shared_ptr<const AnyGrid> shared_grid(const Team& team, const Sizes& size);

/// A field whose element type is known only at run time.
class NumberField : public AnyField {
 public:
  NumberField(const AnyGrid& grid, std::string name, ElementType type, const std::vector<detail::AnyEnds>& sides = {})
      : AnyField(grid, std::move(name), type, {type}, sides) {}
  explicit NumberField(const AnyField& field) : AnyField(field) {}

  using AnyField::read_box;
  using AnyField::view;
  using AnyField::write_box;
};

/// An array starts at index 0 of its grid. A step on arrays of several shapes moves them all to one grid that is large
/// enough for each.
class ArrayField {
 public:
  /// Zeros. Memory is taken on first use.
  ArrayField(const Team& team, Sizes shape, ElementType type);

  [[nodiscard]] const Team& team() const { return grid_->team(); }
  [[nodiscard]] const Sizes& shape() const { return shape_; }
  [[nodiscard]] ElementType type() const { return type_; }

  /// Collective. Both move the array back to a grid of exactly its shape, where it stays until a step moves it again.
  const AnyGrid& grid();
  NumberField& field();

  /// Collective. The field on that grid. Throws InputError if it has to move while a local view of it lives.
  NumberField& on_grid(const std::shared_ptr<const AnyGrid>& grid);

  /// Collective. Every rank has all the cells, in C order.
  void write(std::span<const std::byte> cells);
  void read(std::span<std::byte> cells) const;
  /// Collective. Takes the cells of an array of the same shape and type.
  void copy_from(const ArrayField& source);

 private:
  /// Waits for any other library that has borrowed a part by DLPack, and may still be working on it.
  void await_borrowers() const;
  [[nodiscard]] detail::AnyBox box() const { return {{{}, index_of(shape_, 1)}, static_cast<int>(shape_.size())}; }

  Sizes shape_;
  ElementType type_;
  std::shared_ptr<const AnyGrid> grid_;
  NumberField field_;
};

}  // namespace yoke::python
