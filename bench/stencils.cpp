// The examples and two textbook stencils on one device, each beside a plain kernel and its copy ceiling.

#include <array>
#include <string>

#include <yoke/stencil.hpp>

#include "fdtd/fdtd.hpp"
#include "fzj_jacobi/fzj_jacobi.hpp"
#include "gray_scott/gray_scott.hpp"
#include "himeno/himeno.hpp"
#include "life/life.hpp"
#include "plain_stencils.hpp"
#include "stencil_support.hpp"
#include "wave/wave.hpp"

namespace yoke::bench {
namespace {

struct SevenPoint {
  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> next) const {
    next = 1.0F / 6 * (u(0, 0, 1) + u(0, 0, -1) + u(0, 1, 0) + u(0, -1, 0) + u(1, 0, 0) + u(-1, 0, 0));
  }
};

struct NinePoint {
  float weights[9] = {0.03F, 0.12F, 0.04F, 0.13F, 0.36F, 0.11F, 0.02F, 0.14F, 0.05F};

  YOKE_FUNCTION void operator()(Window<float, 1> u, Out<float> next) const {
    float sum = 0;
    YOKE_UNROLL
    for (int k = 0; k < 9; ++k) sum = std::fma(weights[k], u(k / 3 - 1, k % 3 - 1), sum);
    next = sum;
  }
};

/// One field between fixed outer cells, in the form of the examples.
template <int N, class Functor>
struct Sweeps {
  Sweeps(const Team& team, const Index<N>& size)
      : grid(team, size), step{stage(grid.interior(1), Functor{}, u, next(u))} {}

  Grid<N> grid;
  Field<float> u{grid, "u"};
  Step step;
};

template <int N, class Functor>
auto fields_of(const Sweeps<N, Functor>& sweeps) {
  return std::array{sweeps.u};
}
auto fields_of(const examples::Fdtd& fdtd) { return std::array{fdtd.ex, fdtd.ey, fdtd.hz}; }
auto fields_of(const examples::FzjJacobi& jacobi) { return std::array{jacobi.a}; }
auto fields_of(const examples::GrayScott& model) { return std::array{model.u, model.v}; }
auto fields_of(const examples::Life& life) { return std::array{life.cells}; }
auto fields_of(const examples::Wave& wave) { return std::array{wave.u, wave.old, wave.medium}; }
auto fields_of(const examples::Himeno& himeno) {
  std::vector fields{himeno.p, himeno.source, himeno.mask, himeno.a[3]};
  for (int k = 0; k < 3; ++k) fields.insert(fields.end(), {himeno.a[k], himeno.b[k], himeno.c[k]});
  return fields;
}

struct Row {
  std::string name;
  Stencil stencil;
  int arrays;          ///< that the plain kernel needs
  int bytes_per_cell;  ///< that a step must read and write, if it is not fused
  int steps;           ///< in each sample
  int radius = 1;
};

class StencilBench {
 public:
  explicit StencilBench(const Context& context)
      : context_(context), team_(context.first_device()), ceiling_(copy_ceiling(context)) {}

  void run() const {
    using examples::Fdtd, examples::FzjJacobi, examples::GrayScott, examples::Himeno, examples::Life, examples::Wave;
    time<float, Sweeps<3, SevenPoint>>({"7-point, float", Stencil::seven_point, 2, 8, 48}, cube(1024));
    time<float, Sweeps<2, NinePoint>>({"9-point box, float", Stencil::nine_point, 2, 8, 240}, square(16384));
    time<float, Himeno>({"Himeno, float", Stencil::himeno, 14, 56, 12}, scaled<3>({512, 512, 1024}));
    time<double, Fdtd>({"fdtd-2d, double", Stencil::fdtd, 3, 80, 24}, square(8192));
    time<float, Wave>({"radius-8 wave, float", Stencil::wave, 3, 16, 12, Wave::radius}, cube(768));
    time<float, FzjJacobi>({"FZJ Jacobi, float", Stencil::jacobi, 2, 8, 240}, square(16384));
    time<double, GrayScott>({"Gray-Scott, double", Stencil::gray_scott, 4, 32, 24}, cube(512));
    time<std::uint8_t, Life>({"Life, bytes", Stencil::life, 2, 2, 120}, square(16384));
  }

 private:
  /// `size` is for a GPU.
  template <int N>
  [[nodiscard]] Index<N> scaled(Index<N> size) const {
    for (std::int64_t& extent : size.at) extent = context_.quick ? 24 : context_.on_gpu() ? extent : extent / 4;
    return size;
  }
  [[nodiscard]] Index<2> square(int side) const { return scaled<2>({side, side}); }
  [[nodiscard]] Index<3> cube(int side) const { return scaled<3>({side, side, side}); }

  template <class T, class Program, int N>
  void time(const Row& row, const Index<N>& size) const {
    std::vector<Baseline> beside{{"copy ceiling", ceiling_ / row.bytes_per_cell * 1e-9}};
    if (context_.on_gpu()) beside.insert(beside.begin(), {"plain", plain_rate<T>(row, size)});

    Program program(team_, size);
    program.step.prepare();
    const auto reset = [&] {
      for (Field<T> field : fields_of(program)) randomise(field, team_);
    };
    const Measured rate = cell_rate(program.step, program.grid.interior(row.radius).cells(), row.steps, nullptr, reset);
    const std::string depth = std::to_string(program.step.explain().depth);
    context_.report({row.name + ", " + to_string(in_3d(size), N) + ", depth " + depth, rate, "GCell/s", beside});
  }

  template <class T, int N>
  [[nodiscard]] double plain_rate(const Row& row, const Index<N>& size) const {
    const Stream stream(team_.local_devices().front());
    const Box<N> whole{{}, size};
    PlainArrays arrays{in_3d(size, 1), {}, random_buffer<double>(stream, 1)};
    for (int array = 0; array < row.arrays; ++array) arrays.fields.push_back(random_buffer<T>(stream, whole.cells()));
    const Measured seconds = time_plain(stream, 4, [&] { plain_step(row.stencil, arrays, stream); });
    const Box<N> updated = whole.grown(last_axes<N>(Index<3>{-row.radius, -row.radius, -row.radius}));
    return static_cast<double>(updated.cells()) / seconds.median * 1e-9;
  }

  const Context& context_;
  Team team_;
  double ceiling_;
};

}  // namespace

void bench_stencils(const Context& context) { StencilBench(context).run(); }

}  // namespace yoke::bench
