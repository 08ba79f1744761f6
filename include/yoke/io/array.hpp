#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <yoke/core/index.hpp>
#include <yoke/io/element_type.hpp>

// Arrays on disk move box by box, so that no process holds more than a slab of its own part. In memory a box is packed
// in C order.

namespace yoke {

struct ArrayInfo {
  int dimensions;  ///< 1, 2 or 3.
  Index<3> shape;  ///< With 1 on the unused leading axes.
  ElementType type;
  /// If each cell is an array of numbers of `type`, their count. A file stores them along an extra, last axis.
  /// Otherwise 0.
  std::int64_t components = 0;

  [[nodiscard]] constexpr std::int64_t numbers_per_cell() const { return components > 0 ? components : 1; }
  [[nodiscard]] constexpr std::int64_t cell_bytes() const {
    return numbers_per_cell() * static_cast<std::int64_t>(type.size);
  }
  /// The shape as NumPy shows it, with the axis of the components.
  [[nodiscard]] std::vector<std::int64_t> extents() const;
  [[nodiscard]] constexpr Box<3> whole() const { return {{0, 0, 0}, shape}; }
  friend constexpr bool operator==(const ArrayInfo&, const ArrayInfo&) = default;
};

/// Whether the last axis of a file's array is x, or the components of each cell.
enum class LastAxis : bool { x, components };

/// Cuts `box` into pieces of at most `max_cells`, as wide as can be along the fastest axes, in C order.
std::vector<Box<3>> slabs_of(const Box<3>& box, std::int64_t max_cells);

class ArrayReader {
 public:
  ArrayReader(const ArrayReader&) = delete;
  ArrayReader& operator=(const ArrayReader&) = delete;
  virtual ~ArrayReader() = default;

  /// For messages: "u.npy" or "run.h5:/u".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayInfo& info() const { return info_; }
  [[nodiscard]] int dimensions() const { return info_.dimensions; }
  [[nodiscard]] const Index<3>& shape() const { return info_.shape; }
  [[nodiscard]] ElementType type() const { return info_.type; }
  /// The files that the cells come from. An HDF5 dataset may draw on several.
  [[nodiscard]] virtual std::vector<std::string> files() const { return {}; }

  /// Like `slabs_of`, but cut to suit the order in which the file stores its cells.
  [[nodiscard]] virtual std::vector<Box<3>> slabs(const Box<3>& box, std::int64_t max_cells) const {
    return slabs_of(box, max_cells);
  }

  /// Fills `out` with the cells of `box`, converting numbers to `as_type`. A value that the file marks as missing
  /// becomes NaN. Throws InputError if the file is damaged, or holds a value that `as_type` cannot: one beyond its
  /// range or, for an integer or boolean type, one that is missing or not whole.
  void read(const Box<3>& box, ElementType as_type, void* out) const;

 protected:
  /// Throws InputError if the array is empty or too large to address.
  ArrayReader(std::string name, const ArrayInfo& info);

 private:
  /// `box` is inside the array and not empty. Unless overridden, this converts what `read_stored` gives.
  virtual void read_converted(const Box<3>& box, ElementType as_type, void* out) const;
  /// The same, for cells of `type()`.
  virtual void read_stored(const Box<3>& box, std::byte* out) const = 0;

  std::string name_;
  ArrayInfo info_;
};

class ArrayWriter {
 public:
  ArrayWriter(const ArrayWriter&) = delete;
  ArrayWriter& operator=(const ArrayWriter&) = delete;
  virtual ~ArrayWriter() = default;

  [[nodiscard]] const ArrayInfo& info() const { return info_; }

  /// Boxes may come in any order. `cells` have the array's type.
  void write(const Box<3>& box, const void* cells);

 protected:
  ArrayWriter(std::string name, const ArrayInfo& info);

 private:
  /// `box` is inside the array and not empty.
  virtual void write_stored(const Box<3>& box, const std::byte* cells) = 0;

  std::string name_;
  ArrayInfo info_;
};

/// Opens a .npy file, "FILE.h5:/dataset", or an HDF5 file that holds one dataset. The format is known by the contents.
/// Throws InputError, naming the cause, before anything of the array's size is allocated.
std::unique_ptr<ArrayReader> open_array(const std::string& path, LastAxis last_axis = LastAxis::x);

}  // namespace yoke
