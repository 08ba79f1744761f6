#include <algorithm>
#include <cmath>

#include "solve/plan/sparse.hpp"

namespace yoke::detail::solve {

void Sparse::add_row(std::vector<Entry>& entries) {
  std::ranges::stable_sort(entries, {}, &Entry::column);
  for (const Entry& entry : entries) {
    if (std::ssize(entries_) > starts_.back() && entries_.back().column == entry.column) {
      entries_.back().value += entry.value;
    } else {
      entries_.push_back(entry);
    }
  }
  starts_.push_back(static_cast<std::int32_t>(entries_.size()));
  entries.clear();
}

double Sparse::diagonal(int row) const {
  const std::span<const Entry> entries = (*this)[row];
  const auto found = std::ranges::find(entries, row, &Entry::column);
  return found == entries.end() ? 0 : found->value;
}

Sparse diagonal_matrix(std::span<const double> values) {
  Sparse matrix(static_cast<int>(values.size()));
  std::vector<Sparse::Entry> entries;
  for (int row = 0; row < matrix.columns(); ++row) {
    entries.push_back({values[row], row});
    matrix.add_row(entries);
  }
  return matrix;
}

Sparse transposed(const Sparse& matrix) {
  std::vector<std::vector<Sparse::Entry>> columns(matrix.columns());
  for (int row = 0; row < matrix.rows(); ++row) {
    for (const auto& [value, column] : matrix[row]) columns[column].push_back({value, row});
  }
  Sparse result(matrix.rows());
  for (std::vector<Sparse::Entry>& column : columns) result.add_row(column);
  return result;
}

Sparse operator*(const Sparse& left, const Sparse& right) {
  Sparse product(right.columns());
  std::vector<Sparse::Entry> entries;
  std::vector<int> places(right.columns(), -1);  // among `entries`
  for (int row = 0; row < left.rows(); ++row) {
    for (const auto& [factor, middle] : left[row]) {
      for (const auto& [value, column] : right[middle]) {
        if (places[column] < 0) {
          places[column] = static_cast<int>(entries.size());
          entries.push_back({0, column});
        }
        entries[places[column]].value += factor * value;
      }
    }
    for (const Sparse::Entry& entry : entries) places[entry.column] = -1;
    product.add_row(entries);
  }
  return product;
}

Sparse inverse(const Sparse& matrix) {
  // Gaussian elimination, on the matrix with the identity beside it. Zeros outside its band cost nothing.
  const int size = matrix.rows();
  std::vector dense(size, std::vector<double>(2 * static_cast<std::size_t>(size)));
  for (int row = 0; row < size; ++row) {
    for (const auto& [value, column] : matrix[row]) dense[row][column] = value;
    dense[row][size + row] = 1;
  }
  const auto eliminate = [&](int row, int step, int first_column, int end_column) {
    const double factor = dense[row][step];
    for (int column = first_column; factor != 0 && column < end_column; ++column)
      dense[row][column] -= factor * dense[step][column];
  };
  for (int step = 0; step < size; ++step) {
    // Keep the pivot positive. One that rounding has cancelled would make the inverse indefinite.
    const double reciprocal = 1 / std::max(dense[step][step], 0x1p-46 * matrix.diagonal(step));
    for (double& value : dense[step]) value *= reciprocal;
    for (int row = step + 1; row < size; ++row) eliminate(row, step, step + 1, size + step + 1);
  }
  for (int step = size - 1; step > 0; --step) {
    for (int row = 0; row < step; ++row) eliminate(row, step, size, 2 * size);
  }

  Sparse result(size);
  std::vector<Sparse::Entry> entries;
  for (const std::vector<double>& row : dense) {
    for (int column = 0; column < size; ++column) entries.push_back({row[size + column], column});
    result.add_row(entries);
  }
  return result;
}

}  // namespace yoke::detail::solve
