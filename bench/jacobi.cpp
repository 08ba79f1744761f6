// Jacobi on one device, and on partitions of it, beside a plain kernel and the copy ceiling.

#include <fmt/core.h>

#include <yoke/stencil/experiment.hpp>

#include "relaxation/reference_problem.hpp"
#include "stencil_support.hpp"

namespace yoke::bench {
namespace {

class JacobiBench {
 public:
  explicit JacobiBench(const Context& context)
      : context_(context),
        size_(context.quick      ? 96
              : context.on_gpu() ? 16384
                                 : 8192),
        sweeps_(context.quick ? 30 : 1000),
        ceiling_(copy_ceiling(context)) {}

  void run() const {
    const std::vector<Baseline> floats = baselines<float>(size_, false);
    reference_data(floats);
    const Measured whole = random_data<float>(context_.first_device(), size_, false);
    report(size_, "float, random data", whole, floats);
    if (!context_.on_gpu() && !context_.quick) return;

    report(size_, "double, random data", random_data<double>(context_.first_device(), size_, false),
           baselines<double>(size_, false));
    report(size_, "float with a right-hand side", random_data<float>(context_.first_device(), size_, true),
           baselines<float>(size_, true));
    const Team eighths = context_.first_device(8);
    for (const std::string model : {"single_threaded_copy", "auto"}) {
      report(size_, "float, 8 partitions, " + model, random_data<float>(eighths, size_, false, {.model = model}),
             {{"the whole device", whole.median}});
    }
    // What one GPU of eight would do: the halo goes through the transport, although to the same device.
    const StepOptions exchanging{.model = "multi_threaded_p2p_opt"};
    context_.report({fmt::format("{} x {} float, with its exchange", size_, size_ / 8),
                     random_data<float>(context_.first_device(), size_, false, exchanging, 8),
                     "GCell/s",
                     {{"the whole grid", whole.median}}});
    for (const int size : {size_ / 8, size_ / 32}) {
      report(size, "float, random data", random_data<float>(context_.first_device(), size, false),
             {baselines<float>(size, false).front()});
    }
    cube(context_.quick ? 24 : 1024);
  }

 private:
  void report(int size, std::string_view what, const Measured& rate, const std::vector<Baseline>& beside) const {
    context_.report({fmt::format("{}^2 {}", size, what), rate, "GCell/s", beside});
  }

  template <class T>
  [[nodiscard]] std::vector<Baseline> baselines(int size, bool with_rhs) const {
    const Stream stream(context_.first_device().local_devices().front());
    const std::int64_t cells = std::int64_t{size} * size;
    // Arrays a power of two apart would fight over the same sets of a CPU's caches, so they are staggered.
    constexpr std::int64_t stagger = 8 * 1024 + 512;
    const Buffer arrays = random_buffer<T>(stream, 2 * cells + stagger);
    T* in = arrays.data<T>();
    T* out = in + cells + stagger;
    const Buffer rhs = with_rhs ? random_buffer<T>(stream, cells) : Buffer();
    const Buffer change = random_buffer<double>(stream, 1);
    const Measured seconds = time_plain(stream, 20, [&] {
      plain_kernels(context_).jacobi(PlainJacobi<T>{in, rhs.data<T>(), out, size, change.data<double>()}, stream);
      std::swap(in, out);
    });
    return {{"plain", (size - 2.0) * (size - 2.0) / seconds.median * 1e-9},
            {"copy ceiling", ceiling_ / ((with_rhs ? 3 : 2) * sizeof(T)) * 1e-9}};
  }

  void reference_data(const std::vector<Baseline>& beside) const {
    const Team team = context_.first_device();
    const auto free_bytes = [&] { return static_cast<double>(team.local_devices().front().free_bytes()); };
    apps::ReferenceProblem<float> problem(team, size_, size_, {});
    const double free_before = free_bytes();
    const auto reset = [&] {
      problem.set_up();
      problem.u.fill(problem.grid.interior(1), 0.0F);
    };
    report(size_, "float, the reference's data",
           cell_rate(problem.step, problem.grid.interior(1).cells(), sweeps_, &problem.change, reset), beside);
    if (!context_.on_gpu()) return;  // other processes move the host's free memory
    context_.report({"its device memory, by the driver's count",
                     {(free_before - free_bytes()) / (1 << 20)},
                     "MiB",
                     {{"three copies", 3.0 * size_ * size_ * sizeof(float) / (1 << 20)}}});
  }

  void cube(int side) const {
    const Team team = context_.first_device();
    const Grid<3> grid(team, {side, side, side});
    Field<float> u(grid, "u");
    const Reduction<double> change;
    Step step({apps::relaxation(grid, u, change)});
    context_.report({fmt::format("{}^3 float, random data", side),
                     cell_rate(step, grid.interior(1).cells(), sweeps_ / 5, &change, [&] { randomise(u, team); }),
                     "GCell/s",
                     {{"copy ceiling", ceiling_ / (2 * sizeof(float)) * 1e-9}}});
  }

  template <class T>
  [[nodiscard]] Measured random_data(const Team& team, int size, bool with_rhs, const StepOptions& options = {},
                                     int share = 1) const {
    const Grid<2> grid(team, {share == 1 ? size - 2 : size / share, size}, {periodic, bounded});
    Field<T> u(grid, "u");
    std::optional<apps::RightHandSide<T>> rhs;
    if (with_rhs) {
      rhs = {{grid, "rhs"}, 1.0 / size};
      randomise(rhs->values, team);
    }
    const Reduction<double> change;
    Step step({apps::relaxation(grid, u, change, rhs)}, options);
    if (share > 1) set_experiment(step, {.loopback = true});
    return cell_rate(step, grid.interior(1).cells(), sweeps_, &change, [&] { randomise(u, team); });
  }

  const Context& context_;
  int size_;
  int sweeps_;
  double ceiling_;
};

}  // namespace

void bench_jacobi(const Context& context) { JacobiBench(context).run(); }

}  // namespace yoke::bench
