#include <algorithm>
#include <atomic>
#include <cstring>

#include <fmt/format.h>

#include "stencil/plan/checks.hpp"
#include "stencil/run/stage_runner.hpp"

namespace yoke::detail {
namespace {

std::string describe(const OperandInfo& operand, int dimensions) {
  const Shape& shape = operand.shape;
  if (is_on_other_grid(operand.role))
    return fmt::format("{} of radius {}", operand.role == Role::finer ? "Finer" : "Coarser", shape.radius());
  const char* kind = shape.corners ? "Window" : "Star";
  std::vector<std::string> ranges;
  bool symmetric = true;
  for (int axis = 3 - dimensions; axis < 3; ++axis) {
    ranges.push_back(fmt::format("{} to {}", shape.low[axis], shape.high[axis]));
    symmetric = symmetric && -shape.low[axis] == shape.radius() && shape.high[axis] == shape.radius();
  }
  if (symmetric) return fmt::format("{}D {} of radius {}", dimensions, kind, shape.radius());
  return fmt::format("{} of offsets ({})", kind, fmt::join(ranges, ", "));
}

/// If the first two pieces are equal edges, one above the other, removes the second and returns their distance.
int drop_twin(std::vector<std::pair<bool, Box<3>>>& pieces) {
  if (pieces.size() < 2 || !pieces[0].first || !pieces[1].first) return 0;
  const Box<3> first = pieces[0].second;
  const std::int64_t distance = pieces[1].second.begin[1] - first.begin[1];
  if (pieces[1].second != first.shifted({0, distance, 0})) return 0;
  pieces.erase(pieces.begin() + 1);
  return static_cast<int>(distance);
}

}  // namespace

std::vector<std::pair<bool, Box<3>>> pieces_of(const Box<3>& work, const Box<3>& owned, const Index<3>& edges,
                                               const Index<3>& extra) {
  // The last cells of a field are one further in than the last faces.
  Box<3> interior = owned.grown(Index<3>{} - edges);
  for (int axis = 0; axis < 3; ++axis) interior.end[axis] -= edges[axis] > 0 ? extra[axis] : 0;
  std::vector<std::pair<bool, Box<3>>> pieces;
  for_each_box_outside(work, interior, [&](const Box<3>& edge) { pieces.emplace_back(true, edge); });
  if (!(work & interior).empty()) pieces.emplace_back(false, work & interior);
  return pieces;
}

StageRunner::StageRunner(const BoundStep& step, const pass::Sweep& pass, const StepOptions& options, bool rings)
    : step_(step),
      node_(step.graph.stages[pass.stage]),
      action_(step.stages[pass.stage]),
      devices_(step.streams().size()) {
  for (const OperandInfo& operand : node_.operands) {
    if (rings && operand.role == Role::reduction) ops_.at[ops_.count++] = operand.op;
  }
  const Decomposition split = extended(step.grids[node_.grid]->decomposition, step.graph.grids[node_.grid].extra);
  for (int local = 0; local < std::ssize(devices_); ++local) {
    OnDevice& on = devices_[local];
    const Device& device = step.streams()[local].device();
    on.args = geometry(local, pass.depth);
    on.stray = Buffer(device, sizeof(unsigned), MemoryKind::pinned);
    on.args.stray = on.stray.data<unsigned>();
    *on.args.stray = 0;
    // A `next` buffer must be written everywhere, also where it only keeps the old value.
    const Box<3>& owned = split.parts[step.team().first_local() + local];
    const Box<3> work = node_.operands.count(Role::next) > 0 && !pass.copies_back ? owned : owned & node_.box;
    auto pieces = pieces_of(work, owned, pass.edges, step.graph.grids[node_.grid].extra);
    const SweeperKind& kind = sweepers_for(device);
    int twin_distance = kind.takes_twins && pass.depth > 1 && step.graph.dimensions() == 2 ? drop_twin(pieces) : 0;
    for (const auto& [is_edge, piece] : pieces) {
      on.args.work = piece;
      auto sweeper = kind.make({action_.kernels, device, on.args, step.graph.dimensions(), options.checked,
                                options.tile, std::exchange(twin_distance, 0)});
      const std::ptrdiff_t items = sweeper->items();
      on.pieces.push_back({is_edge, piece, on.args.items, std::move(sweeper)});
      on.args.items += items;
    }
    if (ops_.count > 0) allocate_ring(local);
  }
}

SweepArgs StageRunner::geometry(int local, int depth) const {
  const int device = step_.team().first_local() + local;
  const GridState& grid = *step_.grids[node_.grid];
  const PartLayout& part = grid.layout->parts[device];
  SweepArgs args{.stride_y = part.stride_y(),
                 .stride_z = part.stride_z(),
                 .stored = part.stored,
                 .box = node_.box,
                 .first = grid.domain().cells_and_ghosts().begin,
                 .sweeps = depth};
  for (int axis = 0; axis < 3 && depth > 1; ++axis) {
    constexpr std::int64_t beyond_any_tile = 1 << 12;
    const Domain& domain = step_.graph.fields[node_.written().front()].domain;
    if (!domain.is(axis, Boundary::Kind::periodic)) continue;
    args.first[axis] = -beyond_any_tile;
    if (node_.operands.sees_index() || args.box.extent(axis) < domain.size[axis]) {
      args.period[axis] = domain.size[axis];
    } else {
      // The box spans the axis, so extend it over the halo, whose cells are then computed like any others.
      args.box = args.box.with(axis, -beyond_any_tile, domain.size[axis] + beyond_any_tile);
    }
  }
  for (int position = 0; position < node_.operands.size; ++position) {
    const Role role = node_.operands[position].role;
    const std::shared_ptr<ProfileState>& profile = action_.bindings[position].profile;
    if (profile) args.operands[position] = profile->values[local].data() + profile->zero_offset;
    if (profile && role == Role::parameter) {  // a table, which the functor indexes itself
      std::memcpy(args.parameters.bytes + node_.operands.parameter_offset(position), &args.operands[position],
                  sizeof(void*));
    }
    if (!is_on_other_grid(role)) continue;
    const GridState& other = *step_.grids[step_.graph.fields[node_.arguments[position]].grid];
    GridMap map{other.layout->parts[device].stride_y(), other.layout->parts[device].stride_z()};
    std::ranges::copy((role == Role::finer ? grid : other).halved.at, map.halved);
    std::memcpy(args.parameters.bytes + node_.operands.parameter_offset(position), &map, sizeof map);
  }
  return args;
}

void StageRunner::allocate_ring(int local) {
  OnDevice& on = devices_[local];
  const Stream& stream = step_.streams()[local];
  const std::size_t rows = std::size_t{batch_slots} * ops_.count;
  on.args.items = std::max<std::ptrdiff_t>(on.args.items, 1);
  on.ring = Buffer(stream.device(), rows * on.args.items * sizeof(Partial));
  on.host_totals = Buffer(stream.device(), rows * sizeof(Partial), MemoryKind::pinned);
  // Taking totals resets every partial to its reduction's identity, which is how the ring is initialised.
  fill_bytes(on.ring.data(), std::byte{0}, on.ring.size_bytes(), stream);
  total(local, stream, batch_slots);
  stream.sync();
}

void StageRunner::widen_ring(int local, std::ptrdiff_t items) {
  if (ops_.count == 0 || items <= devices_[local].args.items) return;
  devices_[local].args.items = items;
  allocate_ring(local);
}

SweepArgs StageRunner::arguments(int local, int slot, std::ptrdiff_t first_item, const Scalars& scalars) const {
  const OnDevice& on = devices_[local];
  SweepArgs args = on.args;
  for (int position = 0; position < node_.operands.size; ++position) {
    if (node_.operands[position].role == Role::scalar)
      args.operands[position] = const_cast<double*>(scalars.registers) + node_.arguments[position];
  }
  args.skip = scalars.skip;
  if (ops_.count > 0) args.partials = on.ring.data<Partial>() + slot * ops_.count * args.items + first_item;
  return args;
}

bool StageRunner::read_parameters() {
  bool changed = false;
  for (int position = 0; position < node_.operands.size; ++position) {
    if (!action_.bindings[position].parameter) continue;
    const std::span<const std::byte> value = action_.bindings[position].parameter->bytes;
    for (OnDevice& on : devices_) {
      std::byte* bytes = on.args.parameters.bytes + node_.operands.parameter_offset(position);
      changed = changed || std::memcmp(bytes, value.data(), value.size()) != 0;
      std::memcpy(bytes, value.data(), value.size());
    }
  }
  return changed;
}

void StageRunner::sweep(int local, const Stream& stream, const instruction::Sweep& sweep, const StorageTable& storages,
                        const Scalars& scalars) const {
  const OnDevice& on = devices_[local];
  if (on.pieces.empty()) return;
  const TraceRange range(stream.device(), sweep.edges ? "yoke: pass (edges)" : "yoke: pass");
  SweepArgs args = arguments(local, sweep.slot, 0, scalars);
  Partial* const partials = args.partials;
  for (int position = 0; position < node_.operands.size; ++position) {
    const Role role = node_.operands[position].role;
    void*& operand = args.operands[position];
    if (is_field(role)) operand = storages.at(sweep.operands[position])->address(local, args.stored.begin);
    if (role == Role::next)
      args.previous[position] = storages.at(sweep.previous[position])->address(local, args.stored.begin);
    if (is_on_other_grid(role)) operand = storages.at(sweep.operands[position])->address(local, {});
    if (role == Role::reduction && sweep.exact) operand = scalars.accumulators + node_.arguments[position];
  }
  args.step = sweep.step;
  args.sweeps = sweep.sweeps;
  args.exact = sweep.exact;
  for (const Piece& piece : on.pieces) {
    if (piece.is_edge != sweep.edges) continue;
    args.work = piece.work;
    if (partials != nullptr) args.partials = partials + piece.first_item;
    std::vector<MemoryAccess> others;
    for (int position = 0; position < node_.operands.size && !(piece.work & node_.box).empty(); ++position) {
      if (is_on_other_grid(node_.operands[position].role))
        others.push_back(read_of_other_grid(local, position, piece.work, *storages.at(sweep.operands[position])));
    }
    piece.sweeper->sweep(stream, args, std::move(others));
  }
}

MemoryAccess StageRunner::read_of_other_grid(int local, int position, const Box<3>& work,
                                             const Storage& storage) const {
  const Box<3> cells = cells_reached(step_.graph, node_, position, work & node_.box);
  return {storage.address(local, cells.begin), storage.pitch(local), extent_of(cells, storage.cell_bytes())};
}

void StageRunner::total(int local, const Stream& stream, int slots) const {
  if (ops_.count == 0) return;
  const OnDevice& on = devices_[local];
  sweepers_for(stream.device())
      .total(*action_.kernels, stream,
             {on.ring.data<Partial>(), on.args.items, ops_, on.host_totals.data<Partial>(), slots * ops_.count});
}

const Partial& StageRunner::partial(int local, int slot, int reduction) const {
  return devices_[local].host_totals.data<Partial>()[slot * ops_.count + reduction];
}

unsigned StageRunner::stray_read() const {
  unsigned word = 0;
  // The load is atomic because a pass that was issued ahead may still be running.
  for (const OnDevice& on : devices_)
    word = std::max(word, std::atomic_ref(*on.args.stray).load(std::memory_order_relaxed));
  return word;
}

std::string StageRunner::describe_stray_read(unsigned word) const {
  const int position = StrayRead::operand(word);
  const Index<3> offset{StrayRead::offset(word, 0), StrayRead::offset(word, 1), StrayRead::offset(word, 2)};
  const int dimensions = step_.graph.dimensions();
  return fmt::format("a stage read field \"{}\" at offset {}, outside its declared {}; the functor is {}",
                     step_.graph.fields[node_.arguments[position]].name,
                     to_string(offset, std::max(dimensions, offset[0] != 0   ? 3
                                                            : offset[1] != 0 ? 2
                                                                             : 1)),
                     describe(node_.operands[position], dimensions), node_.functor);
}

}  // namespace yoke::detail
