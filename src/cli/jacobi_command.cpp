// The reference problem, with the flags and the lines of output of NVIDIA's multi-gpu-programming-models.

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/assembly/devices.hpp>
#include <yoke/assembly/team.hpp>

#include "commands.hpp"
#include "interrupt.hpp"
#include "relaxation/reference_problem.hpp"
#include "solution_files.hpp"
#include "solver_options.hpp"
#include "solver_run.hpp"

namespace yoke::cli {
namespace {

using namespace apps;

struct JacobiArguments : SolverOptions {
  std::int64_t nx = 16384;
  std::int64_t ny = 16384;
  std::int64_t niter = 1000;
  std::int64_t nccheck = 1;
  double tolerance = 1e-8;
  std::string precision = "f32";
  bool csv = false;
  bool no_compare = false;

  [[nodiscard]] bool prints_norms() const { return !csv && !json; }
  [[nodiscard]] bool prints(std::int64_t sweep) const { return prints_norms() && sweep % 100 == 0; }
};

template <class T>
SolverReport solve(ReferenceProblem<T>& problem, const JacobiArguments& options, std::string_view title) {
  SolverReport report{problem.step.explain(), problem.grid.interior(1).cells()};
  if (options.prints_norms()) {
    fmt::print("{}: {} iterations on {} x {} mesh with norm check every {} iterations\n", title, options.niter,
               options.ny, options.nx, options.nccheck);
  }
  Progress progress(sweep_progress(options.niter, report.cells));
  const auto is_tested = [&](std::int64_t sweep) { return sweep % options.nccheck == 0 || options.prints(sweep); };
  const auto print_norm = [&](std::int64_t sweep) {
    if (!options.prints(sweep)) return;
    progress.clear();
    fmt::print("{:5}, {:.6f}\n", sweep, std::sqrt(problem.change.value()));
  };
  report.run = run_watched(problem.step, root(problem.change) <= options.tolerance,
                           {options.niter, is_tested, print_norm}, progress);
  report.explanation = problem.step.explain();  // a long run tunes on its way
  report.sweeps = report.run.steps;
  report.norm = std::sqrt(problem.change.value());
  return report;
}

/// The one-device solution of this process's cells, by the first cell of each slab.
template <class T>
class Comparison {
 public:
  /// Every process solves the whole problem on its first device, as the reference does.
  Comparison(const ReferenceProblem<T>& split, const JacobiArguments& options) {
    const Team& team = split.grid.team();
    ReferenceProblem<T> whole(make_team({team.local_devices().front()}), options.ny, options.nx,
                              {.model = "single_gpu", .depth = options.step.depth, .tune = options.step.tune});
    team.processes().agree([&] {
      try {
        whole.set_up();
        make_room(split.grid);
      } catch (const OutOfMemory& error) {
        throw InputError(fmt::format("{}; --no-compare skips the solve on one device and its copy", error.what()));
      }
    });
    seconds_ = solve(whole, options, "Single GPU jacobi relaxation").run.seconds;
    for (auto& [part, cells] : parts_) whole.u.read(part, std::span(cells));
  }

  [[nodiscard]] double seconds() const { return seconds_; }

  /// Throws Error at the first cell whose bits differ.
  void check(const Field<T>& u) const {
    u.visit_local([&](const Box<3>& wide, const void* cells) {
      const Box<2> slab = last_axes<2>(wide);
      const auto& [part, expected] =
          *std::ranges::find_if(parts_, [&](const auto& kept) { return kept.first.contains(slab); });
      for (std::int64_t y = slab.begin[0]; y < slab.end[0]; ++y) {
        const T* row = static_cast<const T*>(cells) + (y - slab.begin[0]) * slab.extent(1);
        const T* right = &expected[(y - part.begin[0]) * part.extent(1) + slab.begin[1] - part.begin[1]];
        if (std::memcmp(row, right, slab.extent(1) * sizeof(T)) == 0) continue;
        const std::int64_t x = std::mismatch(row, row + slab.extent(1) - 1, right).first - row;
        throw Error(
            fmt::format("a[{}][{}] is {} on all devices, but {} on one", y + 1, slab.begin[1] + x, row[x], right[x]));
      }
    });
  }

 private:
  void make_room(const Grid<2>& split) {
    const std::span parts =
        std::span(split.decomposition().parts).subspan(split.team().first_local(), split.team().local_devices().size());
    std::size_t bytes = 0;
    for (const Box<3>& part : parts) bytes += part.cells() * sizeof(T);
    if (const std::size_t room = devices("cpu").front().free_bytes(); bytes > room)
      throw OutOfMemory("the host", bytes, room);
    for (const Box<3>& part : parts) parts_.emplace_back(last_axes<2>(part), std::vector<T>(part.cells()));
  }

  std::vector<std::pair<Box<2>, std::vector<T>>> parts_;
  double seconds_ = 0;
};

/// All ny rows: the grid's, and before and after them the periodic images, whose corners keep their sines.
template <class T>
void save(const ReferenceProblem<T>& problem, SolutionFiles& files) {
  if (!files.wanted()) return;
  problem.u.visit([&](const Box<3>& slab, const void* cells) { files.write(slab.shifted({0, 1, 0}), cells); });
  const std::int64_t last = problem.ny - 1;
  for (const auto& [image, original] : {std::pair<std::int64_t, std::int64_t>{0, last - 1}, {last, 1}}) {
    std::vector<T> row = problem.u.gather(problem.grid.slice(0, original - 1));
    row.front() = row.back() = problem.wall(image);
    problem.grid.team().processes().agree([&, y = image] { files.write(in_3d(problem.grid.slice(0, y)), row.data()); });
  }
  files.commit();
}

void print_csv(const SolverReport& report, const JacobiArguments& options, int devices, double one_device_seconds) {
  std::string name = report.explanation.model;
  for (const ModelFlag& flag : model_flags()) {
    if (report.explanation.model == "nvshmem" && options.step.flags.*flag.member) name += fmt::format("-{}", flag.name);
  }
  fmt::print("{}, {}, {}, {}, {}, ", name, options.nx, options.ny, options.niter, options.nccheck);
  if (name == "single_gpu") return fmt::print("{:f}\n", report.run.seconds);
  fmt::print("{}, {}, {:f}, {:f}\n", devices, options.step.flags.nop2p ? 0 : 1, report.run.seconds, one_device_seconds);
}

void print_times(const SolverReport& report, const JacobiArguments& options, int devices, double one_device_seconds) {
  const double seconds = report.run.seconds;
  if (report.explanation.model == "single_gpu")
    return fmt::print("{}x{}: 1 GPU: {:8.4f} s\n", options.ny, options.nx, seconds);
  fmt::print("Num GPUs: {}.\n{}x{}: ", devices, options.ny, options.nx);
  if (options.no_compare) return fmt::print("{} GPUs: {:8.4f} s\n", devices, seconds);
  const double speedup = one_device_seconds / seconds;
  fmt::print("1 GPU: {:8.4f} s, {} GPUs: {:8.4f} s, speedup: {:8.2f}, efficiency: {:8.2f} \n", one_device_seconds,
             devices, seconds, speedup, speedup / devices * 100);
}

template <class T>
void run_jacobi_command(const JacobiArguments& options) {
  const Team team = solver_team(options);
  ReferenceProblem<T> problem(team, options.ny, options.nx, options.step);
  const bool compares = !team.choose_model(options.step.model, options.step.flags).one_device && !options.no_compare;
  SolutionFiles files(team.processes(), options, {2, {1, options.ny, options.nx}, element_type_of<T>()});

  std::optional<Comparison<T>> comparison;
  problem.step.choose();  // before the comparison looks at the split
  if (compares) comparison.emplace(problem, options);
  problem.set_up();
  tell_choices(problem.step.explain(), options);
  const SolverReport report = solve(problem, options, "Jacobi relaxation");
  if (comparison) comparison->check(problem.u);
  save(problem, files);

  const double one_device_seconds = comparison ? comparison->seconds() : std::numeric_limits<double>::quiet_NaN();
  if (options.json) {
    Json object = report.to_json(team);
    if (comparison) object["one_device_seconds"] = one_device_seconds;
    print_json(object);
  } else {
    (options.csv ? print_csv : print_times)(report, options, team.size(), one_device_seconds);
  }
}

}  // namespace

void add_jacobi_command(CLI::App& app) {
  const auto options = std::make_shared<JacobiArguments>();
  CLI::App& command = add_command(app, "jacobi", "Solve the problem of NVIDIA's multi-GPU Jacobi samples",
                                  "yoke jacobi -nx 4096 -ny 4096 -niter 2000 --image u.png");
  single_dash(add_count(command, "--nx", options->nx, "Columns", 3));
  single_dash(add_count(command, "--ny", options->ny, "Rows", 3));
  single_dash(add_count(command, "--niter", options->niter, "The most sweeps"));
  single_dash(add_count(command, "--nccheck", options->nccheck, "Test the norm of every so many sweeps"));
  CLI::Option* csv = single_dash(command.add_flag("--csv", options->csv, "Print one line of values"));
  command.add_option("--tol", options->tolerance, "Stop once a tested norm is this or less")
      ->check(non_negative_number())
      ->capture_default_str();
  one_of(command.add_option("--precision", options->precision, "Of the cells"), {"f32", "f64"})->capture_default_str();
  command.add_flag("--no-compare", options->no_compare, "Do not first solve on one device and compare");
  add_solver_options(command, *options);
  csv->excludes("--json");
  command.callback([options] {
    options->precision == "f32" ? run_jacobi_command<float>(*options) : run_jacobi_command<double>(*options);
  });
}

}  // namespace yoke::cli
