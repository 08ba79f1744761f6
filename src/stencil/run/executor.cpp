#include <algorithm>

#include <yoke/core/error.hpp>

#include "runtime/backend.hpp"
#include "stencil/run/executor.hpp"

namespace yoke::detail {
namespace {

/// Whether the GPU has enough hardware queues to give each of its partitions a second stream. If they shared queues,
/// one partition's edges would wait for another's interior, which costs far more than overlapping saves.
bool has_room_for_edge_stream(const Device& device, const std::vector<Stream>& streams) {
  const auto partitions = std::ranges::count_if(
      streams, [&](const Stream& stream) { return &stream.device().impl().whole() == &device.impl().whole(); });
  return partitions == 1 || 2 * partitions <= device.impl().independent_streams();
}

}  // namespace

Executor::Executor(const BoundStep& step, PassPlan plan, const FusedKernels& kernels, const Model& model,
                   const StepOptions& options)
    : step_(step),
      streams_(step.streams()),
      plan_(std::move(plan)),
      model_(model),
      late_norm_(model.late_norm || options.flags.norm_overlap) {
  for (const auto& grid : step.grids) layouts_.push_back(grid->layout);
  if (plan_.scalars_on_devices) scalars_.emplace(step, plan_, *layouts_.front()->transport);
  for (const GatherAction& action : step.gathers) gathers_.emplace_back(action, *layouts_.front()->transport);
  step.team().processes().agree([&] {
    const bool urgent = model.high_priority || options.flags.use_hp_streams || options.flags.nop2p;
    const Stream::Priority priority = urgent ? Stream::Priority::high : Stream::Priority::normal;
    for (const Stream& main : streams_) {
      const Device& device = main.device();
      marks_.emplace_back(device);
      if (!computes_edges_first(model, options.flags)) continue;
      edge_streams_.push_back(
          {has_room_for_edge_stream(device, streams_) ? Stream(device, priority) : main, Event(device), Event(device)});
    }
    for (const pass::Sweep& sweep : plan_.sweeps()) stages_.emplace_back(step, sweep, options, !scalars_);
    for (const PointAction& action : step.points) points_.emplace_back(action);
    for (const pass::Fused* fused : plan_.fused_passes())
      fused_.emplace_back(step, plan_, *fused, options, kernels[fused_.size()], stages_, points_);
    if (!scalars_) totals_.emplace(step, stages_);
    // Steps with scalars tend to be many short launches, which the host cannot issue as fast as one device runs them.
    const bool replays = scalars_ && step.team().size() == 1 && !plan_.loopback && edge_streams_.empty() &&
                         streams_.front().device().info().captures_graphs;
    links_->issuer = make_issuer(model, streams_, replays);
  });
}

bool Executor::fits_layouts() const {
  for (std::size_t field = 0; field < step_.fields.size(); ++field) {
    const int grid = step_.graph.fields[field].grid;
    if (step_.grids[grid]->layout != layouts_[grid] || step_.fields[field]->current->layout() != layouts_[grid])
      return false;
  }
  return true;
}

int Executor::longest_batch(int sequence) const {
  const SequencePlan& plan = plan_.sequences[sequence];
  const SweeperKind& kind = sweepers_for(streams_.front().device());
  const std::int64_t budget = std::int64_t{1} << (plan.depth > 1 ? kind.fused_batch_cells_log2 : kind.batch_cells_log2);
  const std::int64_t passes = budget / std::max<std::int64_t>(plan.cells, 1) / plan.depth;
  return plan.depth * static_cast<int>(std::clamp<std::int64_t>(passes, 1, batch_slots / plan.depth));
}

ScriptWriter Executor::begin_run() {
  for (StageRunner& stage : stages_) {
    if (stage.read_parameters()) links_->issuer->forget();
  }
  for (PointRunner& points : points_) points.begin_run();
  storages_.clear();
  Buffers buffers;
  for (const auto& field : step_.fields) {
    // Fusing may make a field's halo periodic in this plan alone. A halo left by another step is then not valid here.
    const bool wraps_anew = plan_.splits[buffers.size()].domain != step_.graph.fields[buffers.size()].domain;
    buffers.push_back({field->current->id(), wraps_anew ? Reach{} : field->valid_halo});
    for (const auto& spare : field->spares) buffers.back().spares.push_back(spare->id());
    for (const auto& copy : field->copies()) {
      storages_[copy->id()] = copy.get();
      copy->add_user(links_);
    }
  }
  return {step_.graph, plan_, std::move(buffers), sweepers_for(streams_.front().device()).interior_waits_for_edges};
}

void Executor::end_run(const Buffers& buffers) {
  std::map<BufferId, std::shared_ptr<Storage>> owners;
  for (const auto& field : step_.fields) {
    for (const auto& copy : field->copies()) owners[copy->id()] = copy;
  }
  for (std::size_t number = 0; number < buffers.size(); ++number) {
    FieldState& field = *step_.fields[number];
    field.current = owners.at(buffers[number].current);
    field.valid_halo = buffers[number].valid_halo;
    field.is_written = true;
    field.spares.clear();
    for (const BufferId spare : buffers[number].spares) field.spares.push_back(owners.at(spare));
  }
}

void Executor::produce(const Turn& turn) {
  for (int step = 0; step < turn.sweeps; ++step) {
    for (PointRunner& points : points_) points.produce(turn.step + step, turn.slot + step);
  }
}

void Executor::upload_scalars(std::span<const double> registers, const ScalarCode& test) {
  if (scalars_->start_run(registers, test)) links_->issuer->forget();
}

const HaloExchange& Executor::exchange_for(const Cargo& cargo) {
  auto& known = links_->exchanges;
  if (const auto found = std::ranges::find(known, cargo, [](const auto& entry) -> auto& { return entry.first; });
      found != known.end()) {
    return *found->second;
  }
  std::vector<const Storage*> storages;
  storages.reserve(cargo.halos.size());
  for (const HaloNeed& need : cargo.halos) storages.push_back(storages_.at(need.buffer));
  const auto shares = [&] {
    return cargo.gather >= 0 ? gathers_[cargo.gather].shares() : scalars_->shares(cargo.reductions);
  };
  auto made = cargo.halos.empty() ? std::make_unique<HaloExchange>(layouts_.front()->transport->prepare(shares()))
                                  : std::make_unique<HaloExchange>(step_, plan_, cargo.halos, storages);
  return *known.emplace_back(cargo, std::move(made)).second;
}

void Executor::connect(const Script& script) {
  exchanges_.clear();
  for (const Cargo& cargo : script.cargoes) exchanges_.push_back(&exchange_for(cargo));
}

void Executor::issue(const Script& script) {
  if (script.instructions.empty()) return;
  connect(script);
  links_->issuer->issue(script, [this](const Instruction& instruction, int local) {
    std::visit([&](const auto& typed) { play(typed, local); }, instruction);
  });
}

void Executor::play(const instruction::Sweep& sweep, int local) const {
  const StageRunner::Scalars scalars =
      scalars_
          ? StageRunner::Scalars{scalars_->registers(local), scalars_->accumulators(local), flag(local, sweep.gate)}
          : StageRunner::Scalars{.accumulators = totals_->accumulators(local, sweep.slot)};
  stages_[sweep.stage].sweep(local, sweep.edges ? edge_streams_[local].stream : streams_[local], sweep, storages_,
                             scalars);
}

void Executor::play(const instruction::Fused& fused, int local) const {
  fused_[fused.pass].sweep(
      local, fused.edges ? edge_streams_[local].stream : streams_[local], fused, storages_,
      {.registers = scalars_ ? scalars_->registers(local) : nullptr, .skip = flag(local, fused.gate)});
}

void Executor::play(const instruction::VisitPoints& visit, int local) const {
  points_[visit.points].visit(local, streams_[local], *storages_.at(visit.buffer), visit.slot, flag(local, visit.gate));
}

void Executor::play(const instruction::Gather& gather, int local) const {
  const int scalar = step_.graph.gathers[gather.gather].scalar;
  gathers_[gather.gather].run(local, gather, storages_, scalar >= 0 ? scalars_->registers(local) + scalar : nullptr,
                              flag(local, gather.gate));
}

void Executor::play(const instruction::CopyBack& copy, int local) const {
  const Storage& from = *storages_.at(copy.from);
  const Box<3> cells = step_.graph.stages[copy.stage].box & from.local_part(local).owned;
  if (cells.empty()) return;
  const BoxCopy patch{storages_.at(copy.to)->address(local, cells.begin), from.pitch(local),
                      from.address(local, cells.begin), from.pitch(local), extent_of(cells, from.cell_bytes())};
  if (const int* skip = flag(local, copy.gate)) return copy_unless(streams_[local], patch, skip);
  copy_by_kernel({&patch, 1}, streams_[local]);
}

void Executor::play(const instruction::CopyBuffer& whole, int local) const {
  const Storage& from = *storages_.at(whole.from);
  const Box<3>& stored = from.local_part(local).stored;
  copy(storages_.at(whole.to)->address(local, stored.begin), from.address(local, stored.begin),
       stored.cells() * from.cell_bytes(), streams_[local]);
}

void Executor::play(const instruction::Exchange& exchange, int local) const {
  exchanges_[exchange.cargo]->run(exchange.phase, local,
                                  exchange.in_edge_stream ? edge_streams_[local].stream : streams_[local]);
}

void Executor::play(instruction::Wait wait, int local) const {
  const EdgeStream& edges = edge_streams_[local];
  if (wait == instruction::Wait::edges_for_main) {
    streams_[local].record(edges.forked);
    edges.stream.wait(edges.forked);
  } else {
    edges.stream.record(edges.joined);
    streams_[local].wait(edges.joined);
  }
}

void Executor::play(const instruction::Scalars& scalars, int local) const {
  scalars_->run(local, streams_[local], scalars);
}

void Executor::play(const instruction::StartBatch& start, int local) const {
  scalars_->start_batch(local, streams_[local], start.sequence);
}

void Executor::play(const instruction::Totals& totals, int local) const {
  totals_->bring_to_host(local, streams_[local], totals);
}

void Executor::mark() {
  for (std::size_t local = 0; local < streams_.size(); ++local) streams_[local].record(marks_[local]);
}

void Executor::wait_for_mark() const {
  for (const Event& mark : marks_) mark.sync();
}

void Executor::quiesce() const {
  step_.grids.front()->sync();
  step_.team().processes().agree([] {});
}

void Executor::drain() const noexcept {
  std::vector<Stream> streams = streams_;
  for (const EdgeStream& edge : edge_streams_) streams.push_back(edge.stream);
  for (const Stream& stream : streams) {
    try {
      stream.sync();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is on its way to the caller
    }
  }
}

std::vector<double> Executor::gather(std::vector<double> mine) const {
  constexpr double stage_unit = 0x1p32;  // so that one double holds a stage's number and its StrayRead
  const std::size_t size = mine.size();
  mine.push_back(0);
  for (std::size_t stage = 0; stage < stages_.size() && mine.back() == 0 && checks_reads_; ++stage) {
    if (const unsigned word = stages_[stage].stray_read()) mine.back() = static_cast<double>(stage) * stage_unit + word;
  }
  std::vector<double> all = layouts_.front()->transport->all_gather(mine);
  if (all.empty()) all = step_.team().processes().all_gather_values<double>(mine);

  std::vector<double> values;
  for (auto rank = all.begin(); rank != all.end(); rank += std::ssize(mine)) {
    if (const auto stray = static_cast<std::uint64_t>(rank[static_cast<std::ptrdiff_t>(size)]))
      throw InputError(stages_[stray >> 32].describe_stray_read(static_cast<unsigned>(stray)));
    values.insert(values.end(), rank, rank + static_cast<std::ptrdiff_t>(size));
  }
  return values;
}

}  // namespace yoke::detail
