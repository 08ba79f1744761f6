#include <algorithm>
#include <utility>

#include <yoke/runtime/detail/loops.hpp>

#include "runtime/upload.hpp"
#include "solve/gathers/coarse_solver.hpp"
#include "stencil/gatherer.hpp"
#include "stencil/state.hpp"

namespace yoke::detail::solve {
namespace {

YOKE_FUNCTION std::int64_t number_of(const Index<3>& cell, const Index<3>& size) {
  return (cell[0] * size[1] + cell[1]) * size[2] + cell[2];
}

struct Pack {
  OwnedCells cells;
  double* packed;

  YOKE_FUNCTION void operator()(std::int64_t number) const {
    packed[number] = cells.at<float>(cells.box.nth_cell(number));
  }
};

/// One row of a sparse matrix-vector product. It loads `Batch` entries at once, since a GPU's thread would otherwise
/// wait for each in turn.
template <int Batch>
struct Multiply {
  const std::int32_t* starts;
  const Sparse::Entry* entries;
  const double* input;
  const double* addend;
  double weight;
  double* output;
  const int* skip;

  YOKE_FUNCTION void operator()(std::int64_t row) const {
    if (skip != nullptr && *skip != 0) return;
    double sum = 0;
    const int end = starts[row + 1];
    for (int first = starts[row]; first < end; first += Batch) {
      double terms[Batch];
      YOKE_UNROLL
      for (int k = 0; k < Batch; ++k) {
        const Sparse::Entry entry = entries[std::min(first + k, end - 1)];
        terms[k] = entry.value * input[entry.column];
      }
      YOKE_UNROLL
      for (int k = 0; k < Batch; ++k) sum = first + k < end ? sum + terms[k] : sum;
    }
    output[row] = (addend != nullptr ? addend[row] : 0) + weight * sum;
  }
};

/// An AxisProduct's matrix is padded with zeros to a multiple of this, both ways.
constexpr int dense_batch = 16;

std::vector<double> padded_matrix(const AxisProduct& product) {
  const std::ptrdiff_t pitch = round_up(product.length, dense_batch);
  std::vector<double> padded(pitch * pitch);
  for (std::ptrdiff_t row = 0; row < product.length; ++row)
    std::copy_n(&product.matrix[row * product.length], product.length, &padded[row * pitch]);
  return padded;
}

/// Each item computes `Outputs` adjacent outputs of a line: one on a GPU, and on a CPU enough to fill its vector
/// registers.
template <int Outputs>
struct MultiplyAlongAxis {
  const double* matrix;
  const double* input;
  double* output;
  int length;
  int lines;
  const int* skip;

  [[nodiscard]] YOKE_FUNCTION int items_in_line() const { return ceil_div(length, Outputs); }

  YOKE_FUNCTION void operator()(std::int64_t item) const {
    if (skip != nullptr && *skip != 0) return;
    const int line = static_cast<int>(item) / items_in_line();
    const int first = static_cast<int>(item) % items_in_line() * Outputs;
    const int pitch = round_up(length, dense_batch);
    double sums[Outputs] = {};
    for (int start = 0; start < length; start += dense_batch) {
      YOKE_UNROLL
      for (int k = 0; k < dense_batch; ++k) {
        const double value = input[std::min(start + k, length - 1) * lines + line];
        const double* const weights = matrix + ((start + k) * pitch + first);
        for (int i = 0; i < Outputs; ++i) sums[i] += weights[i] * value;
      }
    }
    for (int i = 0; i < Outputs && first + i < length; ++i) output[line * length + first + i] = sums[i];
  }
};

#ifdef YOKE_GPU_COMPILER
constexpr int product_threads = 64;

/// A product has few items and is bound by memory latency. So its kernel uses small blocks, and enough registers to
/// keep many loads in flight.
template <class Body>
__global__ void __launch_bounds__(product_threads, 1) product_kernel(int count, Body body) {
  const auto item = static_cast<int>(blockIdx.x * product_threads + threadIdx.x);
  if (item < count) body(item);
}
#endif

template <class Body>
void launch_product(const Stream& stream, int count, Body body, const std::vector<MemoryAccess>& accesses) {
#ifdef YOKE_GPU_COMPILER
  if (stream.device().info().runs_warp_kernels && count > 0) {
    std::array<void*, 2> arguments{&count, &body};
    return launch(stream, {reinterpret_cast<const void*>(product_kernel<Body>), {product_threads, 1, 1}},
                  {static_cast<unsigned>(ceil_div(count, product_threads)), 1, 1}, arguments);
  }
#endif
  launch_for(stream, count, body, accesses);
}

struct Unpack {
  OwnedCells cells;
  Index<3> size;
  const int* rows;
  const double* solution;
  const int* skip;

  YOKE_FUNCTION void operator()(std::int64_t number) const {
    if (skip != nullptr && *skip != 0) return;
    const Index<3> cell = cells.box.nth_cell(number);
    const int row = rows[number_of(cell, size)];
    cells.at<float>(cell) = row < 0 ? 0 : static_cast<float>(solution[row]);
  }
};

/// The matrix that makes the right-hand side from the devices' shares.
Sparse selection(const CoarsePlan& plan, const std::vector<Box<3>>& parts) {
  std::vector<std::int32_t> places(plan.rows.size());
  std::int32_t place = 0;
  for (const Box<3>& part : parts) {
    for (std::int64_t cell = 0; cell < part.cells(); ++cell)
      places[number_of(part.nth_cell(cell), plan.size)] = place++;
  }
  Sparse matrix(place);
  for (std::size_t cell = 0; cell < plan.rows.size(); ++cell) {
    std::vector<Sparse::Entry> entries{{1, places[cell]}};
    if (plan.rows[cell] >= 0) matrix.add_row(entries);
  }
  return matrix;
}

class CoarseSolver final : public Gatherer {
 public:
  CoarseSolver(CoarsePlan plan, const GridState& grid) : plan_(std::move(plan)), parts_(grid.decomposition.parts) {
    select_ = {.output = plan_.right_side, .matrix = plan_.add_matrix(selection(plan_, parts_))};
    for (const Stream& stream : grid.streams) {
      Memory& memory = memory_.emplace_back(
          Memory{upload(plan_.rows, stream), upload(std::vector<double>(plan_.workspace), stream)});
      for (const Sparse& matrix : plan_.matrices)
        memory.sparse.push_back({matrix.rows(), upload(matrix.starts(), stream), upload(matrix.entries(), stream)});
      for (const auto& product : plan_.products) {
        if (const auto* along = std::get_if<AxisProduct>(&product))
          memory.dense.push_back(upload(padded_matrix(*along), stream));
      }
    }
    plan_.matrices = {};
  }

  [[nodiscard]] std::string name() const override { return "the coarsest level"; }
  [[nodiscard]] std::size_t share_bytes(int device) const override { return parts_[device].cells() * sizeof(double); }

  void contribute(const Stream& stream, const GatherArgs& args) const override {
    launch_for(stream, args.read.box.cells(), Pack{args.read, reinterpret_cast<double*>(args.share)}, args.accesses);
  }

  void finish(const Stream& stream, const GatherArgs& args) const override {
    if (args.written.box.empty()) return;
    const Memory& memory = memory_[args.local];
    auto* const work = memory.workspace.data<double>();
    const bool on_host = stream.device().info().runs_host_code;
    const auto by_sparse = on_host ? multiply<1> : multiply<8>;
    const auto by_dense = on_host ? multiply_along_axis<dense_batch> : multiply_along_axis<1>;

    by_sparse(stream, memory, select_, reinterpret_cast<const double*>(args.shares), args.skip, args.accesses);
    auto dense = memory.dense.begin();
    for (const auto& product : plan_.products) {
      if (const auto* sparse = std::get_if<Product>(&product)) {
        by_sparse(stream, memory, *sparse, work + sparse->input, args.skip, {});
      } else {
        by_dense(stream, *dense++, std::get<AxisProduct>(product), work, args.skip);
      }
    }
    launch_for(stream, args.written.box.cells(),
               Unpack{args.written, plan_.size, memory.rows.data<int>(), work + plan_.solution, args.skip},
               args.accesses);
  }

 private:
  struct Matrix {
    int rows;
    Buffer starts;
    Buffer entries;
  };
  struct Memory {
    Buffer rows;
    Buffer workspace;
    std::vector<Matrix> sparse;
    std::vector<Buffer> dense;  ///< for each AxisProduct
  };

  template <int Batch>
  static void multiply(const Stream& stream, const Memory& memory, const Product& product, const double* input,
                       const int* skip, const std::vector<MemoryAccess>& accesses) {
    auto* const work = memory.workspace.data<double>();
    const Matrix& matrix = memory.sparse[product.matrix];
    launch_product(stream, matrix.rows,
                   Multiply<Batch>{matrix.starts.data<std::int32_t>(), matrix.entries.data<Sparse::Entry>(), input,
                                   product.addend < 0 ? nullptr : work + product.addend, product.weight,
                                   work + product.output, skip},
                   accesses);
  }

  template <int Outputs>
  // NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes to `work`
  static void multiply_along_axis(const Stream& stream, const Buffer& matrix, const AxisProduct& product, double* work,
                                  const int* skip) {
    const MultiplyAlongAxis<Outputs> body{matrix.data<double>(), work + product.input, work + product.output,
                                          product.length,        product.lines,        skip};
    launch_product(stream, product.lines * body.items_in_line(), body, {});
  }

  CoarsePlan plan_;  ///< without its sparse matrices, which only the devices keep
  std::vector<Box<3>> parts_;
  Product select_;
  std::vector<Memory> memory_;
};

}  // namespace

Action coarse_solve(CoarsePlan plan, const Field<float>& right_side, const Field<float>& solution) {
  const GridState& grid = *right_side.state()->grid;
  std::shared_ptr<CoarseSolver> solver;
  grid.team.processes().agree([&] { solver = std::make_shared<CoarseSolver>(std::move(plan), grid); });
  return {GatherAction{solver, right_side.state(), solution.state()}};
}

}  // namespace yoke::detail::solve
