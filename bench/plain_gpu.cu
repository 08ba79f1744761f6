#ifndef __HIP__
#include <curand_kernel.h>
#endif

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/montecarlo/random.hpp>

#include "gpu_runtime.cuh"
#include "plain.hpp"

namespace yoke::bench {
namespace {

constexpr int threads = 256;
constexpr int rows_per_thread = 8;

__global__ void copy_words(float4* to, const float4* from, std::size_t words) {
  if (const std::size_t word = blockIdx.x * std::size_t{threads} + threadIdx.x; word < words) to[word] = from[word];
}

template <class T>
__global__ void jacobi_sweep(const T* __restrict__ in, const T* __restrict__ rhs, T* __restrict__ out,
                             std::ptrdiff_t size, double* squared_change) {
  const std::ptrdiff_t x = blockIdx.x * threads + threadIdx.x;
  T squares = 0;
#pragma unroll
  for (int row = 0; row < rows_per_thread; ++row) {
    const std::ptrdiff_t y = blockIdx.y * rows_per_thread + row;
    if (x < 1 || x >= size - 1 || y < 1 || y >= size - 1) continue;
    const std::ptrdiff_t at = y * size + x;
    const T sum = in[at + 1] + in[at - 1] + in[at + size] + in[at - size];
    const T value = T(0.25) * (rhs != nullptr ? sum - rhs[at] : sum);
    out[at] = value;
    squares += (value - in[at]) * (value - in[at]);
  }
  __shared__ T warps[threads / 32];
  for (int distance = 16; distance > 0; distance /= 2) squares += __shfl_down_sync(~0U, squares, distance);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = squares;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < threads / 32; ++warp) squares += warps[warp];
  atomicAdd(squared_change, static_cast<double>(squares));
}

#ifdef __HIP__
/// Philox and Box-Muller, as in cuRAND.
class Normals {
 public:
  __device__ explicit Normals(unsigned sequence) : counter_{0, 0, sequence, 0} {}
  __device__ float4 next() {
    const auto bits = philox(counter_, 1);
    ++counter_[0];
    const auto radius = [&](int word) { return sqrtf(-2 * logf((static_cast<float>(bits[word]) + 0.5F) * 0x1p-32F)); };
    const auto angle = [&](int word) { return static_cast<float>(bits[word]) * 0x1.921fb6p-30F; };
    return {radius(0) * __sinf(angle(1)), radius(0) * __cosf(angle(1)), radius(2) * __sinf(angle(3)),
            radius(2) * __cosf(angle(3))};
  }

 private:
  std::array<std::uint32_t, 4> counter_;
};
#else
class Normals {
 public:
  __device__ explicit Normals(unsigned sequence) { curand_init(1, sequence, 0, &state_); }
  __device__ float4 next() { return curand_normal4(&state_); }

 private:
  curandStatePhilox4_32_10_t state_{};
};
#endif

__global__ void price_call(const PlainCalls batch) {
  const PlainCall call = batch.calls[blockIdx.x];
  Normals normal_numbers(blockIdx.x * threads + threadIdx.x);
  float sum = 0;
  float squares = 0;
  for (int path = 4 * threadIdx.x; path < batch.paths; path += 4 * threads) {
    const float4 four = normal_numbers.next();
    const float normals[] = {four.x, four.y, four.z, four.w};
    for (const float normal : normals) {
      const float payoff = fmaxf(fmaf(call.spot, __expf(fmaf(call.deviation, normal, call.drift)), -call.strike), 0);
      sum += payoff;
      squares = fmaf(payoff, payoff, squares);
    }
  }
  __shared__ double totals[2][threads];
  totals[0][threadIdx.x] = sum;
  totals[1][threadIdx.x] = squares;
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x >= half) continue;
    for (auto& total : totals) total[threadIdx.x] += total[threadIdx.x + half];
  }
  if (threadIdx.x != 0) return;
  for (int i = 0; i < 2; ++i) batch.sums[2 * blockIdx.x + i] = totals[i][0];
}

void check_launch() {
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) throw DeviceError(cudaGetErrorString(error));
}

void copy(void* to, const void* from, std::size_t bytes, const Stream& stream) {
  const std::size_t words = bytes / sizeof(float4);
  copy_words<<<ceil_div<std::size_t>(words, threads), threads, 0, static_cast<cudaStream_t>(stream.native())>>>(
      static_cast<float4*>(to), static_cast<const float4*>(from), words);
  check_launch();
}

template <class T>
void jacobi(const PlainJacobi<T>& sweep, const Stream& stream) {
  const dim3 blocks(ceil_div(sweep.size, threads), ceil_div(sweep.size, rows_per_thread));
  jacobi_sweep<<<blocks, threads, 0, static_cast<cudaStream_t>(stream.native())>>>(sweep.in, sweep.rhs, sweep.out,
                                                                                   sweep.size, sweep.squared_change);
  check_launch();
}

void price_calls(const PlainCalls& batch, const Stream& stream) {
  price_call<<<batch.count, threads, 0, static_cast<cudaStream_t>(stream.native())>>>(batch);
  check_launch();
}

}  // namespace

const PlainKernels& plain_gpu_kernels() {
  static constexpr PlainKernels kernels{copy, jacobi<float>, jacobi<double>, price_calls};
  return kernels;
}

}  // namespace yoke::bench
