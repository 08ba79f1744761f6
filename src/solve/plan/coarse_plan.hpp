#pragma once

// How the coarsest level is solved: a fixed list of products of matrices and vectors, which together are a symmetric
// operator near the inverse of the level's matrix. Vectors are offsets into one workspace.

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <yoke/core/box.hpp>

#include "solve/plan/sparse.hpp"

namespace yoke::detail::solve {

/// output = addend + weight · matrix · input
struct Product {
  int output = 0;
  int addend = -1;  ///< none, if negative
  double weight = 1;
  int matrix = 0;
  int input = 0;
};

/// Multiplies an array by a dense matrix along its slowest axis, and makes that axis the fastest.
struct AxisProduct {
  int output = 0;
  int input = 0;
  int length = 0;              ///< of the axis
  int lines = 0;               ///< the array's size divided by `length`
  std::vector<double> matrix;  ///< [input's index][output's index]
};

struct CoarsePlan {
  Index<3> size;
  std::vector<int> rows;  ///< for each cell, its index in the right-hand side and solution; -1 if not an unknown
  std::string method;     ///< for `explain()`

  std::vector<Sparse> matrices;
  std::vector<std::variant<Product, AxisProduct>> products;
  int right_side = 0;
  int solution = 0;
  int workspace = 0;  ///< its size

  int add_vector(int length) { return std::exchange(workspace, workspace + length); }
  int add_matrix(Sparse matrix) {
    matrices.push_back(std::move(matrix));
    return static_cast<int>(matrices.size()) - 1;
  }
};

}  // namespace yoke::detail::solve
