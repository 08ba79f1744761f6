#pragma once

// The coarsest level where k varies, as a network of conductances and then as a matrix.

#include <array>
#include <vector>

#include <yoke/core/box.hpp>

#include "solve/plan/sparse.hpp"

namespace yoke::detail::solve {

struct Network {
  struct Cell {
    std::array<double, 3> faces{};  ///< to the previous cell on each axis, wrapping around
    double wall = 0;                ///< to fixed values
    double screening = 0;           ///< σ times its volume
  };

  Index<3> size;
  std::vector<Cell> cells;  ///< in C order
};

struct CoarseSystem {
  Sparse matrix;
  std::vector<int> rows;  ///< each cell's row; -1 if it is not an unknown
};

/// The matrix is positive definite: where the network floats, one cell is tied to zero.
CoarseSystem system_of(const Network& network);

}  // namespace yoke::detail::solve
