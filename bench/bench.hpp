#pragma once

#include <array>
// The benchmarks that `yoke bench` runs. Each reports its figures beside baselines from the same run.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <yoke/comm/team.hpp>

namespace yoke::bench {

struct Measured {
  double median = 0;
  double spread = 0;  ///< the range of the samples, as a share of their median
};

/// Calls `sample` once to warm up, and then `count` times.
Measured measure(const std::function<double()>& sample, int count = 3);

struct Compared {
  Measured value;
  Measured baseline;
};

/// Like `measure`, but the two take turns, because a GPU's clock drops as it warms.
Compared measure_beside(const std::function<double()>& sample, const std::function<double()>& baseline, int count = 3);

struct Baseline {
  std::string name;
  double value = 0;  ///< in the figure's unit
};

struct Figure {
  std::string name;
  Measured value;
  std::string unit;
  std::vector<Baseline> baselines;
  bool modelled = false;
  std::string group;  ///< a heading, which a run of figures shares
  int devices = 0;    ///< if not 0, the group's figures of one name are drawn as a line over this
};

struct Context {
  Team team;
  bool quick = false;  ///< tiny sizes, for tests
  std::function<void(const Figure&)> report;
  std::vector<std::string> models;  ///< those that the models benchmark times; all, if empty

  [[nodiscard]] const Device& device() const { return team.local_devices().front(); }
  [[nodiscard]] bool on_gpu() const { return !device().info().runs_host_code; }
  /// The first device alone, or split into so many partitions.
  [[nodiscard]] Team first_device(int partitions = 1) const;
};

struct Benchmark {
  std::string_view name;
  std::string_view summary;
  void (*run)(const Context& context);
};

// One file each.
void bench_feedback(const Context& context);
void bench_fusion(const Context& context);
void bench_jacobi(const Context& context);
void bench_kmers(const Context& context);
void bench_models(const Context& context);
void bench_montecarlo(const Context& context);
void bench_runtime(const Context& context);
void bench_solver(const Context& context);
void bench_stencils(const Context& context);
void bench_table(const Context& context);
void bench_tune(const Context& context);
void bench_multisplit(const Context& context);
void bench_all_to_all(const Context& context);
void bench_planner(const Context& context);

inline constexpr auto benchmarks = std::to_array<Benchmark>({
    {"jacobi", "1000 sweeps, with every sweep's norm", bench_jacobi},
    {"models", "Jacobi in float, with every sweep's norm, under each model", bench_models},
    {"runtime", "copies, launches and the link check, beside the bare calls", bench_runtime},
    {"stencils", "the examples, and 7-point and 9-point sweeps, on one device", bench_stencils},
    {"fusion", "whole steps at the depth that yoke chooses, beside depth 1", bench_fusion},
    {"feedback", "a step of conjugate gradients, and of a run that stops on a test", bench_feedback},
    {"solver", "Poisson's equation in double, from zeros to a relative residual of 1e-8", bench_solver},
    {"table", "unique random keys in a hash table at load 0.8", bench_table},
    {"kmers", "counting the k-mers of a file of reads", bench_kmers},
    {"montecarlo", "European calls, each with its standard error", bench_montecarlo},
    {"tune", "the tuned and the untuned choice, beside an exhaustive search", bench_tune},
    {"multisplit", "a stable split of pairs of 32+32 bits", bench_multisplit},
    {"all2all", "an all-to-all among four partitions of one device", bench_all_to_all},
    {"planner", "planning collectives, and running the plans on simulated machines", bench_planner},
});

}  // namespace yoke::bench
