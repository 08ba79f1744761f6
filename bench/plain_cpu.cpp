#include <algorithm>
#include <cstring>

#include "plain.hpp"

namespace yoke::bench {
namespace {

void copy(void* to, const void* from, std::size_t bytes, const Stream& /*stream*/) {
  constexpr std::size_t piece = 16 << 20;
#pragma omp parallel for
  for (std::size_t start = 0; start < bytes; start += piece) {
    std::memcpy(static_cast<char*>(to) + start, static_cast<const char*>(from) + start, std::min(piece, bytes - start));
  }
}

template <class T>
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
T jacobi_row(const T* in, T* out, const T* rhs, std::ptrdiff_t size) {
  T squares = 0;
#pragma omp simd reduction(+ : squares)
  for (std::ptrdiff_t x = 1; x < size - 1; ++x) {
    const T sum = in[x + 1] + in[x - 1] + in[x + size] + in[x - size];
    out[x] = T(0.25) * (rhs != nullptr ? sum - rhs[x] : sum);
    squares += (out[x] - in[x]) * (out[x] - in[x]);
  }
  return squares;
}

template <class T>
void jacobi(const PlainJacobi<T>& sweep, const Stream& /*stream*/) {
  const std::ptrdiff_t size = sweep.size;
  double squares = 0;
#pragma omp parallel for reduction(+ : squares)
  for (std::ptrdiff_t y = 1; y < size - 1; ++y) {
    squares += jacobi_row(sweep.in + y * size, sweep.out + y * size,
                          sweep.rhs != nullptr ? sweep.rhs + y * size : nullptr, size);
  }
  *sweep.squared_change += squares;
}

}  // namespace

const PlainKernels& plain_cpu_kernels() {
  static constexpr PlainKernels kernels{copy, jacobi<float>, jacobi<double>};
  return kernels;
}

}  // namespace yoke::bench
