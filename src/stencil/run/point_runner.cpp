#include <algorithm>
#include <cstring>

#include "stencil/run/point_runner.hpp"
#include "stencil/run/sweeper.hpp"

namespace yoke::detail {

PointRunner::PointRunner(const PointAction& action)
    : action_(action),
      grid_(*action.field->grid),
      slot_bytes_(action.cells.size() * action.field->type.size),
      devices_(grid_.local_count()) {
  const std::vector<Box<3>>& parts = grid_.decomposition.parts;
  for (const AnyBox& cell : action.cells) {
    const auto holds = [&](const Box<3>& part) { return part.contains(cell.box); };
    const int device = static_cast<int>(std::ranges::find_if(parts, holds) - parts.begin());
    if (const int local = device - grid_.team.first_local(); local >= 0 && local < grid_.local_count()) {
      const PartLayout& part = action.field->current->local_part(local);
      devices_[local].host_points.push_back(
          {part.offset(cell.box.begin) - part.offset(parts[device].begin), std::ssize(owner_ranks_)});
    }
    owner_ranks_.push_back(grid_.team.rank_of(device));
  }
  for (int local = 0; local < grid_.local_count(); ++local) {
    OnDevice& on = devices_[local];
    const Stream& stream = grid_.streams[local];
    sweepers_for(stream.device()).require_points(action, stream.device());
    on.values = Buffer(stream.device(), batch_slots * slot_bytes_, MemoryKind::pinned);
    std::ranges::stable_sort(on.host_points, {}, &PointArgs::Point::offset);
    on.points = Buffer(stream.device(), on.host_points.size() * sizeof(PointArgs::Point));
    copy(on.points.data(), on.host_points.data(), on.points.size_bytes(), stream);
    stream.sync();
  }
}

void PointRunner::copy_values(const OnDevice& owner, int slot, const OnDevice& from, const OnDevice& to) const {
  const std::size_t cell_bytes = action_.field->type.size;
  for (const PointArgs::Point& point : owner.host_points) {
    const std::size_t offset = point.number * cell_bytes;
    std::memcpy(values(to, slot) + offset, values(from, slot) + offset, cell_bytes);
  }
}

void PointRunner::produce(std::int64_t step, int slot) {
  if (!action_.produce) return;
  // Drop the amounts of earlier batches, since a run never rolls back past the start of its batch.
  amounts_.erase(amounts_.begin(), amounts_.lower_bound(step - slot));
  const auto [amounts, is_new] = amounts_.try_emplace(step, slot_bytes_);
  if (is_new) action_.produce(step, amounts->second.data());
  // A fused pass also injects in its rim, at other devices' points.
  for (const OnDevice& on : devices_) std::ranges::copy(amounts->second, values(on, slot));
}

void PointRunner::visit(int local, const Stream& stream, const Storage& storage, int slot, const int* skip) const {
  const OnDevice& on = devices_[local];
  if (on.host_points.empty()) return;
  std::byte* cells = storage.address(local, grid_.owned(local).begin);
  const PointArgs args{cells, values(on, slot), on.points.data<PointArgs::Point>(), std::ssize(on.host_points), skip};
  std::vector<MemoryAccess> accesses;
  const Extent cell{storage.cell_bytes()};
  for (const PointArgs::Point& point :
       stream.device().info().runs_host_code ? std::span(on.host_points) : std::span<const PointArgs::Point>())
    accesses.push_back(
        {cells + point.offset * cell.row_bytes, Pitch::packed(cell), cell, static_cast<bool>(action_.produce)});
  sweepers_for(stream.device()).visit_points(action_, stream, args, accesses);
}

void PointRunner::record(int slot) const {
  const std::byte* samples = values(devices_.front(), slot);
  if (action_.traces) action_.traces->rows.emplace_back(samples, samples + slot_bytes_);
}

void PointRunner::gather(int slots) const {
  if (!action_.traces) return;
  const OnDevice& first = devices_.front();
  for (const OnDevice& on : std::span(devices_).subspan(1)) {
    for (int slot = 0; slot < slots; ++slot) copy_values(on, slot, on, first);
  }
  const std::size_t cell_bytes = action_.field->type.size;
  const std::size_t batch_bytes = slots * slot_bytes_;
  const std::vector<std::byte> all =
      grid_.team.processes().all_gather_values<std::byte>({values(first, 0), batch_bytes});
  for (int slot = 0; slot < slots; ++slot) {
    for (std::size_t point = 0; point < owner_ranks_.size(); ++point) {
      const std::size_t offset = slot * slot_bytes_ + point * cell_bytes;
      std::memcpy(values(first, 0) + offset, all.data() + owner_ranks_[point] * batch_bytes + offset, cell_bytes);
    }
  }
}

}  // namespace yoke::detail
