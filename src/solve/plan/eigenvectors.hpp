#pragma once

#include <vector>

namespace yoke::detail::solve {

struct Eigensystem {
  std::vector<double> values;   ///< in no order
  std::vector<double> vectors;  ///< orthonormal, one after another
};

/// The eigensystem of a small symmetric matrix, by Jacobi rotations. They use only arithmetic and square roots, so
/// unlike LAPACK they give the same bits on every host.
Eigensystem eigensystem_of(std::vector<double> matrix, int size);

}  // namespace yoke::detail::solve
