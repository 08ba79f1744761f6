#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "stencil/run/device_scalars.hpp"
#include "stencil/run/fused_runner.hpp"
#include "stencil/run/gather_runner.hpp"
#include "stencil/run/halo_exchange.hpp"
#include "stencil/run/host_totals.hpp"
#include "stencil/run/issuer.hpp"
#include "stencil/run/point_runner.hpp"

namespace yoke::detail {

/// Issues a step's scripts to its devices under one model. It makes no decisions: the plan says what a turn does, and
/// the host or device loop says which turns run.
class Executor {
 public:
  /// Collective. The step's fields are in their grids' layouts, and the step outlives the executor.
  Executor(const BoundStep& step, PassPlan plan, const FusedKernels& kernels, const Model& model,
           const StepOptions& options);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() = default;

  [[nodiscard]] const BoundStep& step() const { return step_; }
  [[nodiscard]] const PassPlan& plan() const { return plan_; }
  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] bool reads_norm_late() const { return late_norm_; }
  /// False once another step has changed the layout.
  [[nodiscard]] bool fits_layouts() const;
  /// The maximum number of turns of a sequence in one batch.
  [[nodiscard]] int longest_batch(int sequence) const;

  /// Reads the parameters and the fields' buffers. `end_run` tells each field which buffers it has ended up with.
  [[nodiscard]] ScriptWriter begin_run();
  void end_run(const Buffers& buffers);
  /// Asks the user for the amounts that a turn injects.
  void produce(const Turn& turn);
  /// Collective. Makes the exchanges that a script needs, as `issue` otherwise would.
  void connect(const Script& script);
  void issue(const Script& script);

  /// `mark` records the end of a batch in the streams. `wait_for_mark` waits for that point, while later work
  /// continues.
  void mark();
  void wait_for_mark() const;
  /// Waits until no device of any rank has work.
  void quiesce() const;
  /// Waits for the local devices, ignoring their errors, so that memory can be freed after a failure.
  void drain() const noexcept;

  /// Collective, and called once the work is done. Returns every rank's `mine`, in rank order. Throws InputError if a
  /// stage has read outside its shape on any rank.
  [[nodiscard]] std::vector<double> gather(std::vector<double> mine) const;
  /// For a rehearsal, whose values are not the user's.
  void ignore_stray_reads() { checks_reads_ = false; }

  [[nodiscard]] const std::vector<PointRunner>& points() const { return points_; }
  /// Only one of these two exists, according to `PassPlan::scalars_on_devices`.
  [[nodiscard]] const HostTotals& totals() const { return *totals_; }
  [[nodiscard]] const DeviceScalars& scalars() const { return *scalars_; }
  void upload_scalars(std::span<const double> registers, const ScalarCode& test);

 private:
  /// Everything that refers to the fields' memory, and so must be released before any of that memory is freed.
  struct Links final : Storage::User {
    std::vector<std::pair<Cargo, std::unique_ptr<HaloExchange>>> exchanges;
    std::unique_ptr<Issuer> issuer;

    void release() override {
      issuer->forget();
      exchanges.clear();
    }
  };

  /// The stream for edges and exchanges, under a model that overlaps them with the interior.
  struct EdgeStream {
    Stream stream;
    Event forked;
    Event joined;
  };

  const HaloExchange& exchange_for(const Cargo& cargo);
  void play(const instruction::Sweep& sweep, int local) const;
  void play(const instruction::Fused& fused, int local) const;
  void play(const instruction::VisitPoints& visit, int local) const;
  void play(const instruction::Gather& gather, int local) const;
  void play(const instruction::CopyBack& copy, int local) const;
  void play(const instruction::CopyBuffer& whole, int local) const;
  void play(const instruction::Exchange& exchange, int local) const;
  void play(instruction::Wait wait, int local) const;
  void play(const instruction::Scalars& scalars, int local) const;
  void play(const instruction::StartBatch& start, int local) const;
  void play(const instruction::Totals& totals, int local) const;
  [[nodiscard]] const int* flag(int local, const Gate& gate) const {
    return scalars_ ? scalars_->flag(local, gate) : nullptr;
  }

  const BoundStep& step_;
  const std::vector<Stream>& streams_;
  PassPlan plan_;
  const Model& model_;
  bool late_norm_;
  bool checks_reads_ = true;
  std::vector<std::shared_ptr<const Layout>> layouts_;
  std::vector<EdgeStream> edge_streams_;
  std::vector<Event> marks_;
  std::vector<StageRunner> stages_;
  std::vector<PointRunner> points_;
  std::vector<FusedRunner> fused_;
  std::vector<GatherRunner> gathers_;
  std::optional<HostTotals> totals_;
  std::optional<DeviceScalars> scalars_;
  StorageTable storages_;                       ///< of this run
  std::vector<const HaloExchange*> exchanges_;  ///< for each cargo of the script that is being issued
  std::shared_ptr<Links> links_ = std::make_shared<Links>();
};

/// Whether the exchange overlaps the interior. It does under -nop2p too, because a copy staged through the host crosses
/// PCIe twice and is too slow to wait for.
inline bool computes_edges_first(const Model& model, const ModelFlags& flags) { return model.overlap || flags.nop2p; }

}  // namespace yoke::detail
