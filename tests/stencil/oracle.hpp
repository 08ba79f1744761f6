#pragma once

// Stencils computed one cell at a time on whole arrays, with no halo, tile or device. Values are held as doubles.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <yoke/plan/domain.hpp>

namespace yoke::test {

class Oracle {
 public:
  class Cell;

  explicit Oracle(const Domain& domain) : domain_(domain), cells_(domain.cells_and_ghosts()) {}

  /// Zero until set. Fields are numbered by the test.
  double& at(int field, const Index<3>& index);
  /// Every read of one call sees the values from before it.
  void apply(const Box<3>& box, const std::function<void(Cell&)>& update);
  void swap(int first, int second) { std::swap(fields_[first], fields_[second]); }

  std::int64_t step = 0;
  /// The terms of each reduction in the current step.
  std::map<int, std::vector<double>> terms;

 private:
  Domain domain_;
  Box<3> cells_;
  std::map<int, std::vector<double>> fields_;
};

class Oracle::Cell {
 public:
  struct Write {
    int field;
    Index<3> index;
    double value;
  };

  explicit Cell(Oracle& oracle) : step(oracle.step), oracle_(oracle) {}

  /// Something to call as a Star or Window is.
  template <class T>
  [[nodiscard]] auto field(int number) const {
    return [this, number](auto... offset) {
      return static_cast<T>(read(number, in_3d(Index<sizeof...(offset)>{offset...})));
    };
  }
  template <class T>
  [[nodiscard]] T centre(int number) const {
    return static_cast<T>(read(number, {}));
  }
  void write(int number, double value) { writes.push_back({number, index, value}); }
  void tally(int reduction, double term) const { oracle_.terms[reduction].push_back(term); }

  Index<3> index{};
  std::int64_t step;
  std::vector<Write> writes;

 private:
  [[nodiscard]] double read(int number, const Index<3>& offset) const;

  Oracle& oracle_;
};

template <class Visit>
void for_each_cell(const Box<3>& box, Visit visit) {
  for (std::int64_t z = box.begin[0]; z < box.end[0]; ++z) {
    for (std::int64_t y = box.begin[1]; y < box.end[1]; ++y) {
      for (std::int64_t x = box.begin[2]; x < box.end[2]; ++x) visit(Index<3>{z, y, x});
    }
  }
}

}  // namespace yoke::test
