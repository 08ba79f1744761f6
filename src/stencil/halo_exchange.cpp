#include "stencil/halo_exchange.hpp"

namespace yoke::detail {
namespace {

/// Where rows have no halo they are sent with their padding, which makes a slab's face one contiguous run of bytes.
Message message_for(const Decomposition& decomposition, const Storage& storage, const Transfer& transfer) {
  Message message{storage.place(transfer.from, transfer.source.begin),
                  storage.place(transfer.to, transfer.target.begin), extent_of(transfer.source, storage.cell_bytes())};
  if (has_halo(decomposition, 2)) return message;
  message.extent.row_bytes = message.from.pitch.row;
  if (message.extent.planes == 1 || !has_halo(decomposition, 1)) {
    message.extent = {message.extent.bytes()};
    message.from.pitch = message.to.pitch = Pitch::packed(message.extent);
  }
  return message;
}

/// Columns a few bytes wide make memory read every line that they write to. The padding of rows has room for whole
/// ones.
Transfer with_whole_lines(Transfer wrap, const Decomposition& decomposition, const Storage& storage) {
  constexpr std::size_t line_bytes = 64;
  const PartLayout& part = storage.layout()->parts[wrap.to];
  const auto width = static_cast<std::int64_t>(line_bytes / storage.cell_bytes());
  if (decomposition.parts_per_axis[2] > 1 || width > part.owned.extent(2) || width <= wrap.target.extent(2))
    return wrap;
  const std::int64_t first = wrap.target.begin[2] < 0 ? -width : part.owned.end[2];
  if (first < part.stored.begin[2] || first + width > part.stored.end[2]) return wrap;
  const std::int64_t shift = wrap.source.begin[2] - wrap.target.begin[2];
  if (shift == 0) return wrap;
  wrap.target = wrap.target.with(2, first, first + width);
  wrap.source = wrap.source.with(2, first + shift, first + shift + width);
  return wrap;
}

}  // namespace

HaloExchange::HaloExchange(const GridState& grid, std::vector<HaloNeed> needs, bool loopback)
    : needs_(std::move(needs)), local_(grid.local_count()) {
  std::vector<Message> messages;
  for (const auto& [storage, reach] : needs_) {
    const auto add_local = [&, &storage = *storage](const Transfer& transfer, const auto& list_of) {
      const int local = transfer.to - grid.team.first_local();
      if (local < 0 || local >= grid.local_count()) return;
      list_of(local_[local])
          .push_back({storage.address(local, transfer.target.begin), storage.pitch(local),
                      storage.address(local, transfer.source.begin), storage.pitch(local),
                      extent_of(transfer.source, storage.cell_bytes())});
    };
    for (const Transfer& transfer : plan_halo(grid.decomposition, reach)) {
      if (transfer.from == transfer.to && !loopback) {
        const bool one_image = reach.width <= grid.domain().size[2];
        add_local(one_image ? with_whole_lines(transfer, grid.decomposition, *storage) : transfer,
                  [](LocalCopies& copies) -> auto& { return copies.periodic; });
      } else {
        messages.push_back(message_for(grid.decomposition, *storage, transfer));
      }
    }
    for (int axis = 0; axis < 3; ++axis) {
      for (const Transfer& transfer : plan_clamp(grid.decomposition, reach, axis)) {
        add_local(transfer, [axis](LocalCopies& copies) -> auto& { return copies.clamped.at(axis); });
      }
    }
  }
  if (!messages.empty()) remote_ = grid.layout->transport->prepare(messages);
}

void HaloExchange::wrap_around(int local, const Stream& stream) const {
  if (!local_[local].periodic.empty()) copy_by_kernel(local_[local].periodic, stream);
}

void HaloExchange::clamp(int local, const Stream& stream) const {
  for (const std::vector<BoxCopy>& copies : local_[local].clamped) {
    if (!copies.empty()) copy_by_kernel(copies, stream);
  }
}

void HaloExchange::mark_valid() const {
  for (const HaloNeed& need : needs_) need.storage->valid_halo = need.reach;
}

}  // namespace yoke::detail
