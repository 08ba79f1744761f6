#pragma once

#include <vector>

#include <yoke/core/index.hpp>
#include <yoke/io/element_type.hpp>
#include <yoke/io/output_file.hpp>

namespace yoke {

/// A picture of a 2D array of any size, with row 0 at the top. A large array is averaged down to 2048 pixels a side,
/// so memory stays within 32 MiB, and a small one is enlarged.
class Picture {
 public:
  explicit Picture(const Index<2>& shape);

  /// Adds the packed `cells` of a box. Give each cell of the array once, in any order.
  void add(const Box<2>& box, ElementType type, const void* cells);

  /// Writes a PNG and commits the file. Data of both signs runs from blue through white at zero to red, and other data
  /// from dark violet to yellow. NaN and infinity are magenta.
  void save_png(OutputFile& file) const;

 private:
  Index<2> shape_;
  Index<2> pixels_{};
  Index<2> bins_{};  ///< Of cells that are averaged: the lesser of shape and pixels.
  std::vector<double> sums_;
};

}  // namespace yoke
