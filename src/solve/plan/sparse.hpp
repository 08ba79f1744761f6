#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace yoke::detail::solve {

/// A matrix in compressed rows, on the host. Rows are added in order.
class Sparse {
 public:
  struct Entry {
    double value;
    std::int32_t column;
  };

  explicit Sparse(int columns = 0) : columns_(columns) {}

  /// Sorts the entries by column, adds up those of one column, and leaves `entries` empty.
  void add_row(std::vector<Entry>& entries);

  [[nodiscard]] int rows() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] std::span<const Entry> operator[](int row) const {
    return {entries_.data() + starts_[row], entries_.data() + starts_[row + 1]};
  }
  [[nodiscard]] double diagonal(int row) const;
  [[nodiscard]] const std::vector<std::int32_t>& starts() const { return starts_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  int columns_;
  std::vector<std::int32_t> starts_{0};
  std::vector<Entry> entries_;
};

Sparse diagonal_matrix(std::span<const double> values);
Sparse transposed(const Sparse& matrix);
Sparse operator*(const Sparse& left, const Sparse& right);
/// The inverse of a small, symmetric, positive definite matrix.
Sparse inverse(const Sparse& matrix);

}  // namespace yoke::detail::solve
