#include <yoke/stencil.hpp>

#include "contract_stages.hpp"

namespace yoke::test {
namespace {

struct Peek {
  int dy;
  int dx;

  YOKE_FUNCTION void operator()(Star<float, 1> u, float coefficient, Out<float> next) const {
    next = coefficient == 1 ? u(dy, dx) : u(0);
  }
};

struct Diagonal {
  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> next) const { next = u(0, 0, 1) + u(1, 0, -1); }
};

struct Squares {
  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> next, Sum<double> sum) const {
    sum.add_square(u(0));
    next = u(0, 1);
  }
};

struct SquaresInPlace {
  YOKE_FUNCTION void operator()(float& u, Sum<double> sum) const {
    sum.add_square(u);
    u = -u;
  }
};

struct RepeatTerms {
  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> next, Count positive, Sum<double> sum) const {
    for (int term = 0; term < repeats; ++term) {
      positive.add(u(0) > 0);
      sum.add_square(u(0));
    }
    next = u(0, 1);
  }
};

struct CountUp {
  YOKE_FUNCTION void operator()(int times, Count count) const {
    for (int term = 0; term < times; ++term) count.add();
  }
};

struct Integers {
  YOKE_FUNCTION void operator()(std::int64_t u, Sum<std::int64_t> sum, Max<std::int64_t> most) const {
    sum.add(u);
    most.add(u > INT64_MAX / 2 ? u : u % 1000);
  }
};

struct IntegerSquares {
  YOKE_FUNCTION void operator()(std::int64_t u, Sum<std::int64_t> sum) const { u > 0 ? sum.add_square(u) : sum.add(u); }
};

struct Add {
  YOKE_FUNCTION void operator()(double& u, double amount, Sum<double> sum) const {
    u += amount;
    for (int times = 1; times <= 6; ++times) sum.add(times * u);
  }
};

struct Quotient {
  YOKE_FUNCTION void operator()(Out<double> u, int divisor) const {
    const int quotient = 840 / divisor;
    u = quotient;
  }
};

}  // namespace

Action peek(const Grid<2>& grid, const Field<float>& u, const Field<float>& coefficient, int dy, int dx) {
  return stage(grid.interior(1), Peek{dy, dx}, u, coefficient, next(u));
}

Action diagonal(const Grid<3>& grid, const Field<float>& u) { return stage(grid.interior(1), Diagonal{}, u, next(u)); }

Action squares(const Grid<2>& grid, const Field<float>& u, const Reduction<double>& sum) {
  return stage(grid.whole(), Squares{}, u, next(u), sum);
}

Action squares_in_place(const Grid<2>& grid, const Field<float>& u, const Reduction<double>& sum) {
  return stage(grid.whole(), SquaresInPlace{}, u, sum);
}

Action repeat_terms(const Grid<2>& grid, const Field<float>& u, const Reduction<std::int64_t>& positive,
                    const Reduction<double>& sum) {
  return stage(grid.whole(), RepeatTerms{}, u, next(u), positive, sum);
}

Action count_up(const Grid<2>& grid, const Field<int>& times, const Reduction<std::int64_t>& count) {
  return stage(grid.whole(), CountUp{}, times, count);
}

Action integers(const Grid<2>& grid, const Field<std::int64_t>& u, const Reduction<std::int64_t>& sum,
                const Reduction<std::int64_t>& most) {
  return stage(grid.whole(), Integers{}, u, sum, most);
}

Action integer_squares(const Grid<2>& grid, const Field<std::int64_t>& u, const Reduction<std::int64_t>& sum) {
  return stage(grid.whole(), IntegerSquares{}, u, sum);
}

Action add(const Grid<2>& grid, const Field<double>& u, const Measure& amount, const Reduction<double>& sum) {
  return stage(grid.whole(), Add{}, u, amount, sum);
}

Action sample_one_cell(const Field<double>& u, const Traces<double>& traces) {
  return sample(u, std::vector<Index<2>>{{3, 4}}, traces);
}

Action divide(const Grid<2>& grid, const Field<double>& u, const Measure& divisor) {
  return stage(grid.whole(), Quotient{}, u, divisor);
}

}  // namespace yoke::test
