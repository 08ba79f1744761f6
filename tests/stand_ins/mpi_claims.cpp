// What an MPI says of CUDA. With STAND_IN_MPI_IS_CUDA_AWARE set, it says yes.

#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" int MPIX_GPU_query_support(int kind, int* supported) {
  *supported = kind == 0 && std::getenv("STAND_IN_MPI_IS_CUDA_AWARE") != nullptr ? 1 : 0;
  return 0;
}

/// As MPICH before 4.0, which fails an assertion here.
extern "C" int MPIX_Query_cuda_support() { std::abort(); }
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
