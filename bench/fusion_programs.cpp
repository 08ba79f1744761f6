#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>

#include <yoke/stencil.hpp>

#include "fdtd/fdtd.hpp"
#include "fusion_programs.hpp"
#include "gray_scott/gray_scott.hpp"
#include "lattice_boltzmann/lattice_boltzmann.hpp"
#include "yee/yee.hpp"

namespace yoke::bench {
namespace {

struct Cell19 {
  float f[19];
};

/// Streaming, and collision with one relaxation time.
struct D3Q19 {
  float rate = 1.2F;

  YOKE_FUNCTION void operator()(Window<Cell19, 1> cells, Out<Cell19> next) const {
    constexpr int dx[19] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 0, 0, 1, -1, 1, -1, 0, 0};
    constexpr int dy[19] = {0, 0, 0, 1, -1, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 1, -1};
    constexpr int dz[19] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 1, -1, 1, -1, 0, 0, -1, 1, -1, 1};
    Cell19 cell{};
    float* f = cell.f;
    float density = 0;
    YOKE_UNROLL
    for (int q = 0; q < 19; ++q) {
      f[q] = cells(-dz[q], -dy[q], -dx[q]).f[q];
      density += f[q];
    }
    const float inverse = 1 / density;
    const float ux = (f[1] - f[2] + f[7] - f[8] + f[9] - f[10] + f[13] - f[14] + f[15] - f[16]) * inverse;
    const float uy = (f[3] - f[4] + f[7] - f[8] + f[11] - f[12] - f[13] + f[14] + f[17] - f[18]) * inverse;
    const float uz = (f[5] - f[6] + f[9] - f[10] + f[11] - f[12] - f[15] + f[16] - f[17] + f[18]) * inverse;
    const float base = 1 - 1.5F * (ux * ux + uy * uy + uz * uz);
    YOKE_UNROLL
    for (int q = 0; q < 19; ++q) {
      const float weight = q == 0 ? 1.0F / 3 : q < 7 ? 1.0F / 18 : 1.0F / 36;
      const float along =
          static_cast<float>(dx[q]) * ux + static_cast<float>(dy[q]) * uy + static_cast<float>(dz[q]) * uz;
      f[q] += rate * (weight * density * (base + along * (3 + 4.5F * along)) - f[q]);
    }
    next = cell;
  }
};

YOKE_FUNCTION float six_neighbours(Star<float, 1> u) {
  return u(0, 0, -1) + u(0, 0, 1) + u(0, -1, 0) + u(0, 1, 0) + u(-1, 0, 0) + u(1, 0, 0);
}

struct Conduct {
  YOKE_FUNCTION void operator()(Star<float, 1> u, float conductivity, Out<float> next) const {
    next = u(0) + conductivity * (six_neighbours(u) - 6 * u(0));
  }
};

/// Holds one cell at 1.
struct SmoothAround {
  Index<3> fixed;

  YOKE_FUNCTION void operator()(Index<3> at, Star<float, 1> u, Out<float> next) const {
    next = at[0] == fixed[0] && at[1] == fixed[1] && at[2] == fixed[2] ? 1 : 1.0F / 6 * six_neighbours(u);
  }
};

struct OverRelax {
  int colour;
  float omega = 1.5F;

  YOKE_FUNCTION void operator()(Index<2> at, Star<float, 1> u, Out<float> next) const {
    if ((at[0] + at[1]) % 2 != colour) return;
    next = u(0) + omega * (0.25F * (u(0, -1) + u(0, 1) + u(-1, 0) + u(1, 0)) - u(0));
  }
};

struct Average {
  YOKE_FUNCTION void operator()(Star<float, 1> u, Out<float> out) const {
    out = 0.25F * (u(0, -1) + u(0, 1) + u(-1, 0) + u(1, 0));
  }
};

struct CopyBack {
  YOKE_FUNCTION void operator()(float swept, Out<float> u) const { u = swept; }
};

struct Diffuse {
  YOKE_FUNCTION void operator()(Star<double, 1> u, Out<double> next) const {
    next = u(0) + 0.25 * (u(-1) - 2 * u(0) + u(1));
  }
};

Program program_of(const Team& team, const examples::Fdtd& model) {
  return {model.actions(),
          {random_field<double>(team, model.ex), random_field<double>(team, model.ey),
           random_field<double>(team, model.hz)}};
}

Program fdtd(const Team& team, const Index<3>& size) {
  return program_of(team, examples::Fdtd(team, last_axes<2>(size)));
}

Program fdtd_with_points(const Team& team, const Index<3>& size) {
  const examples::Fdtd model(team, last_axes<2>(size));
  Program program = program_of(team, model);
  program.receivers = 100;
  std::vector<Index<2>> receivers(program.receivers);
  for (int k = 0; k < program.receivers; ++k) receivers[k] = {size[1] / 4, size[2] * k / program.receivers};
  const auto wavelet = [](std::int64_t step, std::size_t) { return std::sin(0.1 * static_cast<double>(step)); };
  program.actions.push_back(inject(model.hz, std::vector<Index<2>>{{size[1] / 2, size[2] / 2}}, wavelet));
  program.actions.push_back(sample(model.hz, receivers, program.traces));
  return program;
}

Program yee(const Team& team, const Index<3>& size) {
  const examples::Yee model(team, size);
  Program program{model.actions()};
  for (const Field<float>& field : {model.ex, model.ey, model.ez, model.hx, model.hy, model.hz}) {
    program.fields.push_back(random_field<float>(team, field, -1, 1));
  }
  return program;
}

Program d2q9(const Team& team, const Index<3>& size) {
  const examples::LatticeBoltzmann model(team, last_axes<2>(size), {.inflow = 0.05F, .viscosity = 0.1F});
  return {model.actions(),
          {random_field<float>(team, model.cells, 0.1, 0.12),
           random_field<std::uint8_t>(team, model.solid, 0, 1.05)}};  // one cell in 21 is solid
}

Program d3q19(const Team& team, const Index<3>& size) {
  const Grid<3> grid(team, size, {periodic, periodic, periodic});
  const Field<Cell19> cells(grid, "cells");
  return {{stage(grid.whole(), D3Q19{}, cells, next(cells))}, {random_field<float>(team, cells, 0.05, 0.06)}};
}

Program clamped_seven_point(const Team& team, const Index<3>& size) {
  const Grid<3> grid(team, size, {clamped, clamped, clamped});
  const Field<float> u(grid, "u");
  const Field<float> conductivity(grid, "conductivity");
  return {{stage(grid.whole(), Conduct{}, u, conductivity, next(u))},
          {random_field<float>(team, u), random_field<float>(team, conductivity, 0, 0.16)}};
}

Program gray_scott(const Team& team, const Index<3>& size) {
  const examples::GrayScott model(team, size);
  return {model.actions(), {random_field<double>(team, model.u), random_field<double>(team, model.v, 0, 0.3)}};
}

Program red_black(const Team& team, const Index<3>& size) {
  const Grid<2> grid(team, last_axes<2>(size));
  const Field<float> u(grid, "u");
  return {{stage(grid.interior(1), OverRelax{0}, u, next(u)), stage(grid.interior(1), OverRelax{1}, u, next(u))},
          {random_field<float>(team, u)}};
}

Program jacobi(const Team& team, const Index<3>& size) {
  const Grid<2> grid(team, last_axes<2>(size));
  const Field<float> u(grid, "u");
  return {{stage(grid.interior(1), Average{}, u, next(u))}, {random_field<float>(team, u)}};
}

Program jacobi_and_copy(const Team& team, const Index<3>& size) {
  const Grid<2> grid(team, last_axes<2>(size));
  const Field<float> u(grid, "u");
  const Field<float> swept(grid, "swept");
  return {{stage(grid.interior(1), Average{}, u, swept), stage(grid.interior(1), CopyBack{}, swept, u)},
          {random_field<float>(team, u), random_field<float>(team, swept)}};
}

Program indexed_seven_point(const Team& team, const Index<3>& size) {
  const Grid<3> grid(team, size);
  const Field<float> u(grid, "u");
  return {{stage(grid.interior(1), SmoothAround{{size[0] / 2, size[1] / 2, size[2] / 2}}, u, next(u))},
          {random_field<float>(team, u)}};
}

Program rod(const Team& team, const Index<3>& size) {
  const Grid<1> grid(team, last_axes<1>(size));
  const Field<double> u(grid, "u");
  return {{stage(grid.interior(1), Diffuse{}, u, next(u))}, {random_field<double>(team, u)}};
}

constexpr Index<3> line(std::int64_t side) { return {1, 1, side}; }
constexpr Index<3> square(std::int64_t side) { return {1, side, side}; }
constexpr Index<3> cube(std::int64_t side) { return {side, side, side}; }

}  // namespace

void Program::randomise() const {
  std::uint64_t seed = 0;
  for (const RandomField& field : fields) field.fill(++seed);
  traces.clear();
}

std::uint64_t Program::digest(const Team& team) const {
  constexpr std::uint64_t odd = 0x9E3779B97F4A7C15ULL;
  std::uint64_t local = 0;
  for (const RandomField& field : fields) local = local * odd + field.digest();
  std::uint64_t all = 0;
  for (const std::string& part : team.processes().all_gather_text(std::to_string(local))) all += std::stoull(part);
  for (int receiver = 0; receiver < receivers; ++receiver) {
    for (const double value : traces.of(receiver)) all = std::rotl(all, 7) * odd + std::bit_cast<std::uint64_t>(value);
  }
  return all;
}

std::span<const FusionProgram> fusion_programs() {
  static constexpr auto table = std::to_array<FusionProgram>({
      {"fdtd", 2, square(8192), square(4096), fdtd},
      {"fdtd with source and receivers", 2, square(8192), square(4096), fdtd_with_points},
      {"Yee", 3, cube(512), cube(256), yee},
      {"D2Q9", 2, square(8192), square(2048), d2q9},
      {"D3Q19", 3, cube(256), cube(96), d3q19},
      {"clamped 7-point", 3, cube(512), cube(256), clamped_seven_point},
      {"Gray-Scott", 3, cube(512), cube(192), gray_scott},
      {"red-black SOR", 2, square(16384), square(4096), red_black},
      {"Jacobi", 2, square(16384), square(4096), jacobi},
      {"Jacobi with a copy back", 2, square(16384), square(4096), jacobi_and_copy},
      {"7-point with Index", 3, cube(512), cube(256), indexed_seven_point},
      {"3-point", 1, line(1 << 26), line(1 << 24), rod},
  });
  return table;
}

const FusionProgram& fusion_program(std::string_view name) {
  const std::span<const FusionProgram> all = fusion_programs();
  const auto found = std::ranges::find(all, name, &FusionProgram::name);
  if (found == all.end()) throw InputError("there is no program named " + std::string(name));
  return *found;
}

}  // namespace yoke::bench
