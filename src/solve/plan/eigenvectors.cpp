#include <cmath>
#include <span>
#include <utility>

#include "solve/plan/eigenvectors.hpp"

namespace yoke::detail::solve {
namespace {

void rotate(std::span<double> first, std::span<double> second, double cosine, double sine) {
  for (std::size_t k = 0; k < first.size(); ++k) {
    const double old_first = first[k];
    first[k] = cosine * old_first - sine * second[k];
    second[k] = sine * old_first + cosine * second[k];
  }
}

}  // namespace

Eigensystem eigensystem_of(std::vector<double> matrix, int size) {
  Eigensystem system{.vectors = std::vector<double>(matrix.size())};
  const auto row = [&](std::vector<double>& of, std::size_t number) {
    return std::span(of).subspan(number * size, size);
  };
  double trace = 0;
  for (int k = 0; k < size; ++k) {
    row(system.vectors, k)[k] = 1;
    trace += std::abs(row(matrix, k)[k]);
  }
  const double negligible = 1e-15 * trace / size;

  for (bool rotated = true; std::exchange(rotated, false);) {
    for (int p = 0; p < size; ++p) {
      for (int q = p + 1; q < size; ++q) {
        const std::span first = row(matrix, p);
        const std::span second = row(matrix, q);
        if (std::abs(first[q]) <= negligible) continue;
        const double cotangent = (second[q] - first[p]) / (2 * first[q]);  // of twice the angle
        const double tangent =
            std::copysign(1 / (std::abs(cotangent) + std::sqrt(cotangent * cotangent + 1)), cotangent);
        const double cosine = 1 / std::sqrt(tangent * tangent + 1);
        const std::pair diagonal{first[p] - tangent * first[q], second[q] + tangent * first[q]};
        rotate(row(system.vectors, p), row(system.vectors, q), cosine, tangent * cosine);
        rotate(first, second, cosine, tangent * cosine);
        first[q] = second[p] = 0;
        first[p] = diagonal.first;
        second[q] = diagonal.second;
        for (int k = 0; k < size; ++k) {
          row(matrix, k)[p] = first[k];
          row(matrix, k)[q] = second[k];
        }
        rotated = true;
      }
    }
  }
  for (int k = 0; k < size; ++k) system.values.push_back(row(matrix, k)[k]);
  return system;
}

}  // namespace yoke::detail::solve
