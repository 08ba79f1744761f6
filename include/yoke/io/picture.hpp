#pragma once

#include <optional>
#include <string>
#include <vector>

#include <yoke/core/index.hpp>
#include <yoke/io/element_type.hpp>
#include <yoke/io/output_file.hpp>

namespace yoke {

struct ValueRange {
  double low;
  double high;
};

/// A picture of a 2D array of any size, with row 0 at the top. A large array is averaged down to 2048 pixels a side,
/// so memory stays within 32 MiB, and a small one is enlarged.
class Picture {
 public:
  /// The colours span `range`, or else the data. Values beyond it take the colour of its end.
  explicit Picture(const Index<2>& shape, const std::optional<ValueRange>& range = {});

  /// Adds the packed `cells` of a box. Give each cell of the array once, in any order.
  void add(const Box<2>& box, ElementType type, const void* cells);

  /// The bytes of a PNG file. Data of both signs runs from blue through white at zero to red, and other data from
  /// dark violet to yellow. NaN and infinity are magenta.
  [[nodiscard]] std::string png() const;
  /// Writes the PNG to `file`, and commits it.
  void save_png(OutputFile& file) const;

 private:
  Index<2> shape_;
  std::optional<ValueRange> range_;
  Index<2> pixels_{};
  /// The number of bins into which cells are averaged: on each axis, the lesser of the shape and the pixels.
  Index<2> bins_{};
  std::vector<double> sums_;
};

}  // namespace yoke
