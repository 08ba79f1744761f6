#include <cmath>
#include <random>
#include <utility>

#include "conjugate_gradients/conjugate_gradients.hpp"
#include "simulations/support.hpp"

namespace yoke::test {
namespace {

using Vector = std::vector<double>;
constexpr int rows = 37;
constexpr int columns = 45;

Vector negative_laplacian(const Vector& p) {
  const auto at = [&](int y, int x) { return y < 0 || y == rows || x < 0 || x == columns ? 0 : p[y * columns + x]; };
  Vector q;
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x)
      q.push_back(4 * at(y, x) - (at(y, x - 1) + at(y, x + 1) + at(y - 1, x) + at(y + 1, x)));
  }
  return q;
}

double dot(const Vector& a, const Vector& b) {
  __float128 sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return static_cast<double>(sum);
}

using ConjugateGradients = OnDevices;

TEST_P(ConjugateGradients, HasTheBitsOfAPlainLoopWithExactSums) {
  std::mt19937 random(7);
  Vector b(std::size_t{rows} * columns);
  for (double& value : b) value = std::uniform_real_distribution(-1.0, 1.0)(random);
  examples::ConjugateGradients cg(team(), {rows, columns});
  cg.b.write<2>(cg.grid.whole(), b);
  cg.solve(1e-3);  // so that the second solve meets whatever the first has left
  const RunResult result = cg.solve(1e-10);

  Vector x(b.size());
  Vector r = b;
  Vector p = b;
  int iterations = 0;
  for (double rr = dot(r, r); std::sqrt(rr) > 1e-10 * std::sqrt(dot(b, b)); ++iterations) {
    const Vector q = negative_laplacian(p);
    const double alpha = rr / dot(p, q);
    for (std::size_t i = 0; i < b.size(); ++i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    }
    const double previous = std::exchange(rr, dot(r, r));
    for (std::size_t i = 0; i < b.size(); ++i) p[i] = r[i] + rr / previous * p[i];
  }
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(result.steps, iterations);
  EXPECT_EQ(cg.x.gather(cg.grid.whole()), x);
  EXPECT_EQ(cg.p.gather(cg.grid.whole()), p);
  const Vector applied = negative_laplacian(x);
  for (std::size_t i = 0; i < b.size(); ++i) ASSERT_NEAR(applied[i], b[i], 1e-8);
}

INSTANTIATE_TEST_SUITE_P(, ConjugateGradients, testing::Values("cpu", "cpu/3", "gpu:0", "gpu:0/3"), OnDevices::name_of);

}  // namespace
}  // namespace yoke::test
