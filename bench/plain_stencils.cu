#include <type_traits>
#include <utility>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>

#include "gpu_runtime.cuh"
#include "plain_stencils.hpp"

namespace yoke::bench {
namespace {

constexpr int threads_x = 128;
constexpr int threads_y = 2;
constexpr int rows_per_thread = 4;
constexpr int warps = threads_x * threads_y / 32;

/// A cell's position in its array, and the distances to the next row and plane.
struct Cell {
  std::ptrdiff_t at;
  int row;
  int plane;

  /// Through the read-only cache, which also lets the compiler share loads between a thread's cells.
  template <class T>
  __device__ T operator()(const T* field, int dz = 0, int dy = 0, int dx = 0) const {
    return __ldg(field + at + dz * plane + dy * row + dx);
  }
};

/// Sums what `update` returns, if anything, into `total`.
template <class Update>
__global__ void sweep(const Update update, const Box<3> box, int row, int plane, double* total) {
  constexpr bool reduces = !std::is_void_v<decltype(update(Cell{}))>;
  const int x = blockIdx.x * threads_x + threadIdx.x;
  const int first_y = box.begin[1] + (blockIdx.y * threads_y + threadIdx.y) * rows_per_thread;
  const std::ptrdiff_t first = (box.begin[0] + blockIdx.z) * plane + std::ptrdiff_t{first_y} * row + x;
  [[maybe_unused]] float sum = 0;
  const auto visit = [&](int k) {
    if constexpr (reduces) {
      sum += update(Cell{first + k * row, row, plane});
    } else {
      update(Cell{first + k * row, row, plane});
    }
  };
  if (x >= box.begin[2] && x < box.end[2]) {
    if (first_y + rows_per_thread <= box.end[1]) {
#pragma unroll
      for (int k = 0; k < rows_per_thread; ++k) visit(k);
    } else {
      for (int k = 0; first_y + k < box.end[1]; ++k) visit(k);
    }
  }
  if constexpr (reduces) {
    __shared__ float of_warp[warps];
    const int thread = threadIdx.y * threads_x + threadIdx.x;
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
    if (thread % 32 == 0) of_warp[thread / 32] = sum;
    __syncthreads();
    if (thread != 0) return;
    for (int warp = 1; warp < warps; ++warp) sum += of_warp[warp];
    atomicAdd(total, static_cast<double>(sum));
  }
}

struct SevenPoint {
  const float* u;
  float* next;

  __device__ void operator()(Cell c) const {
    next[c.at] =
        1.0F / 6 * (c(u, 0, 0, 1) + c(u, 0, 0, -1) + c(u, 0, 1, 0) + c(u, 0, -1, 0) + c(u, 1, 0, 0) + c(u, -1, 0, 0));
  }
};

struct NinePoint {
  const float* u;
  float* next;
  float weights[9] = {0.03F, 0.12F, 0.04F, 0.13F, 0.36F, 0.11F, 0.02F, 0.14F, 0.05F};

  __device__ void operator()(Cell c) const {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 9; ++k) sum = fmaf(weights[k], c(u, 0, k / 3 - 1, k % 3 - 1), sum);
    next[c.at] = sum;
  }
};

struct Jacobi {
  const float* u;
  float* next;

  __device__ float operator()(Cell c) const {
    const float value = 0.25F * (c(u, 0, 0, 1) + c(u, 0, 0, -1) + c(u, 0, 1, 0) + c(u, 0, -1, 0));
    next[c.at] = value;
    return (value - c(u)) * (value - c(u));
  }
};

struct Himeno {
  const float *p, *a0, *a1, *a2, *a3, *b0, *b1, *b2, *c0, *c1, *c2, *source, *mask;
  float* next;

  __device__ float operator()(Cell c) const {
    const float sum = c(a0) * c(p, 1, 0, 0) + c(a1) * c(p, 0, 1, 0) + c(a2) * c(p, 0, 0, 1) +
                      c(b0) * (c(p, 1, 1, 0) - c(p, 1, -1, 0) - c(p, -1, 1, 0) + c(p, -1, -1, 0)) +
                      c(b1) * (c(p, 0, 1, 1) - c(p, 0, -1, 1) - c(p, 0, 1, -1) + c(p, 0, -1, -1)) +
                      c(b2) * (c(p, 1, 0, 1) - c(p, -1, 0, 1) - c(p, 1, 0, -1) + c(p, -1, 0, -1)) +
                      c(c0) * c(p, -1, 0, 0) + c(c1) * c(p, 0, -1, 0) + c(c2) * c(p, 0, 0, -1) + c(source);
    const float residual = (sum * c(a3) - c(p)) * c(mask);
    next[c.at] = c(p) + 0.8F * residual;
    return residual * residual;
  }
};

struct Drive {
  double* ey;

  __device__ void operator()(Cell c) const { ey[c.at] = 1; }
};

template <int Dy, int Dx>
struct UpdateE {
  double* e;
  const double* hz;

  __device__ void operator()(Cell c) const { e[c.at] = c(e) - 0.5 * (c(hz) - c(hz, 0, -Dy, -Dx)); }
};

struct UpdateH {
  double* hz;
  const double *ex, *ey;

  __device__ void operator()(Cell c) const {
    hz[c.at] = c(hz) - 0.7 * (c(ex, 0, 0, 1) - c(ex) + c(ey, 0, 1, 0) - c(ey));
  }
};

struct Wave {
  const float *u, *medium;
  float* old;
  float weights[9] = {-3.7e-3F, 7.1e-4F, -1.2e-4F, 3.0e-5F, -7.1e-6F, 1.4e-6F, -2.1e-7F, 2.0e-8F, -9.7e-10F};

  __device__ void operator()(Cell c) const {
    float laplacian = c(u) * weights[0];
#pragma unroll
    for (int r = 1; r <= 8; ++r) {
      laplacian += weights[r] * ((c(u, 0, 0, r) + c(u, 0, 0, -r)) + (c(u, 0, r, 0) + c(u, 0, -r, 0)) +
                                 (c(u, r, 0, 0) + c(u, -r, 0, 0)));
    }
    old[c.at] = 2 * c(u) - c(old) + laplacian * c(medium);
  }
};

struct GrayScott {
  const double *u, *v;
  double *next_u, *next_v;

  __device__ void operator()(Cell c) const {
    const auto laplacian = [&](const double* s) {
      return (c(s, 0, 0, -1) + c(s, 0, 0, 1) + c(s, 0, -1, 0) + c(s, 0, 1, 0) + c(s, -1, 0, 0) + c(s, 1, 0, 0) -
              6 * c(s)) /
             6;
    };
    const double reaction = c(u) * c(v) * c(v);
    next_u[c.at] = c(u) + (0.2 * laplacian(u) + (-reaction + 0.01 * (1 - c(u)))) * 2;
    next_v[c.at] = c(v) + (0.1 * laplacian(v) + (reaction - 0.06 * c(v))) * 2;
  }
};

struct Life {
  const std::uint8_t* cells;
  std::uint8_t* next;

  __device__ float operator()(Cell c) const {
    int neighbours = -c(cells);
#pragma unroll
    for (int k = 0; k < 9; ++k) neighbours += c(cells, 0, k / 3 - 1, k % 3 - 1);
    const bool alive = (neighbours | c(cells)) == 3;
    next[c.at] = alive ? 1 : 0;
    return alive ? 1.0F : 0.0F;
  }
};

}  // namespace

void plain_step(Stencil stencil, PlainArrays& arrays, const Stream& stream) {
  const Index<3>& size = arrays.size;
  std::vector<Buffer>& fields = arrays.fields;
  const auto f = [&](int number) { return fields[number].data<float>(); };
  const auto d = [&](int number) { return fields[number].data<double>(); };
  const auto interior = [&](int r) { return Box<3>{{}, size}.grown({size[0] > 1 ? -r : 0, -r, -r}); };
  const auto launch = [&](const Box<3>& box, const auto& update) {
    const dim3 blocks(ceil_div<int>(box.end[2], threads_x), ceil_div<int>(box.extent(1), threads_y * rows_per_thread),
                      box.extent(0));
    sweep<<<blocks, dim3(threads_x, threads_y), 0, static_cast<cudaStream_t>(stream.native())>>>(
        update, box, size[2], size[1] * size[2], arrays.total.data<double>());
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
      throw DeviceError(cudaGetErrorString(error));
  };

  switch (stencil) {
    case Stencil::seven_point:
      launch(interior(1), SevenPoint{f(0), f(1)});
      break;
    case Stencil::nine_point:
      launch(interior(1), NinePoint{f(0), f(1)});
      break;
    case Stencil::jacobi:
      launch(interior(1), Jacobi{f(0), f(1)});
      break;
    case Stencil::himeno:
      launch(interior(1),
             Himeno{f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13)});
      break;
    case Stencil::fdtd:
      launch({{0, 0, 0}, {1, 1, size[2]}}, Drive{d(1)});
      launch({{0, 1, 0}, size}, UpdateE<1, 0>{d(1), d(2)});
      launch({{0, 0, 1}, size}, UpdateE<0, 1>{d(0), d(2)});
      launch({{0, 0, 0}, {1, size[1] - 1, size[2] - 1}}, UpdateH{d(2), d(0), d(1)});
      return;  // in place
    case Stencil::wave:
      launch(interior(8), Wave{f(0), f(1), f(2)});
      break;
    case Stencil::gray_scott:
      launch(interior(1), GrayScott{d(0), d(1), d(3), d(2)});
      std::swap(fields[1], fields[2]);
      break;
    case Stencil::life:
      launch(interior(1), Life{fields[0].data<std::uint8_t>(), fields[1].data<std::uint8_t>()});
      break;
  }
  std::swap(fields.front(), fields.back());
}

}  // namespace yoke::bench
