#include "stencil/run/halo_exchange.hpp"
#include "stencil/run/side_fill.hpp"

namespace yoke::detail {
namespace {

/// Where rows have no halo they are sent with their padding, which makes a slab's face one contiguous run of bytes.
Message message_for(const Storage& storage, const Transfer& transfer) {
  const Layout& layout = *storage.layout();
  Message message{storage.place(transfer.from, transfer.source.begin),
                  storage.place(transfer.to, transfer.target.begin), extent_of(transfer.source, storage.cell_bytes())};
  if (layout.has_halo(2)) return message;
  message.extent.row_bytes = message.from.pitch.row;
  if (message.extent.planes == 1 || transfer.source.extent(1) == layout.parts[transfer.from].stored.extent(1)) {
    message.extent = {message.extent.bytes()};
    message.from.pitch = message.to.pitch = Pitch::packed(message.extent);
  }
  return message;
}

/// Widens a periodic copy of a few columns to whole cache lines, where the rows' padding has room. Writing only part of
/// a line would make the memory system read it first.
Transfer with_whole_lines(Transfer wrap, const Decomposition& decomposition, const Storage& storage) {
  constexpr std::size_t line_bytes = 64;
  const Box<3>& owned = decomposition.parts[wrap.to];
  const Box<3>& stored = storage.layout()->parts[wrap.to].stored;
  const auto width = static_cast<std::int64_t>(line_bytes / storage.cell_bytes());
  if (decomposition.parts_per_axis[2] > 1 || width > owned.extent(2) || width <= wrap.target.extent(2)) return wrap;
  const std::int64_t first = wrap.target.begin[2] < 0 ? -width : owned.end[2];
  if (first < stored.begin[2] || first + width > stored.end[2]) return wrap;
  const std::int64_t shift = wrap.source.begin[2] - wrap.target.begin[2];
  if (shift == 0) return wrap;
  wrap.target = wrap.target.with(2, first, first + width);
  wrap.source = wrap.source.with(2, first + shift, first + shift + width);
  return wrap;
}

}  // namespace

HaloExchange::HaloExchange(const BoundStep& step, const PassPlan& plan, const std::vector<HaloNeed>& needs,
                           const std::vector<const Storage*>& storages)
    : devices_(step.streams().size()) {
  const int first_local = step.team().first_local();
  std::vector<Message> messages;
  for (std::size_t number = 0; number < needs.size(); ++number) {
    const int field = needs[number].field;
    const Reach& reach = needs[number].reach;
    const Storage& storage = *storages[number];
    const Decomposition& split = plan.splits[field];
    for (Transfer transfer : plan_halo(split, reach)) {
      const int local = transfer.to - first_local;
      if (transfer.from != transfer.to || plan.loopback) {
        messages.push_back(message_for(storage, transfer));
      } else if (local >= 0 && local < std::ssize(devices_)) {
        if (reach.width[2] <= split.domain.size[2]) transfer = with_whole_lines(transfer, split, storage);
        devices_[local].periodic.push_back({storage.address(local, transfer.target.begin), storage.pitch(local),
                                            storage.address(local, transfer.source.begin), storage.pitch(local),
                                            extent_of(transfer.source, storage.cell_bytes())});
      }
    }
    if (!needs[number].fills_sides) continue;
    step.team().processes().agree([&] {
      for (int local = 0; local < std::ssize(devices_); ++local) {
        Fill fill = fill_of(step, field, split, reach, storage, local);
        if (!fill.accesses.empty()) devices_[local].fills.push_back(std::move(fill));
      }
    });
  }
  if (!messages.empty()) remote_ = storages.front()->layout()->transport->prepare(messages);
}

HaloExchange::Fill HaloExchange::fill_of(const BoundStep& step, int field, const Decomposition& split,
                                         const Reach& reach, const Storage& storage, int local) {
  const Box<3>& part = split.parts[step.team().first_local() + local];
  if (is_idle(part)) return {};
  Index<3> period{};
  for (int axis = 0; axis < 3; ++axis)
    period[axis] = split.domain.is(axis, Boundary::Kind::periodic) ? split.domain.size[axis] : 0;
  Fill fill{side_fill_of(step.graph.fields[field], part.grown(reach.width), period, reach.axes == 1 ? &part : nullptr)};
  SideFill& args = fill.args;
  for (const Box<3>& box : args.boxes) {
    if (!box.empty())
      fill.accesses.push_back(
          {storage.address(local, box.begin), storage.pitch(local), extent_of(box, storage.cell_bytes()), true});
  }
  if (fill.accesses.empty()) return fill;

  args.origin = storage.address(local, {});
  args.stride_y = storage.local_part(local).stride_y();
  args.stride_z = storage.local_part(local).stride_z();
  const std::vector<std::byte> values = side_values_of(step.graph.fields[field]);
  const Stream& stream = step.streams()[local];
  fill.values = Buffer(stream.device(), values.size());
  args.values = fill.values.data();
  // Use a separate stream, because the grid's may be waiting for work that has not been issued yet.
  const Stream upload(stream.device());
  copy(fill.values.data(), values.data(), values.size(), upload);
  upload.sync();
  return fill;
}

void HaloExchange::run(instruction::Exchange::Phase phase, int local, const Stream& stream) const {
  using enum instruction::Exchange::Phase;
  if (phase == wrap) {
    if (!devices_[local].periodic.empty()) copy_by_kernel(devices_[local].periodic, stream);
  } else if (phase == sides) {
    for (const Fill& fill : devices_[local].fills) fill_sides(stream, fill.args, fill.accesses);
  } else if (remote_ && phase == open) {
    remote_->open(local, stream);
  } else if (remote_ && phase == send) {
    const TraceRange range(stream.device(), "yoke: exchange (send)");
    remote_->send(local, stream);
  } else if (remote_) {
    const TraceRange range(stream.device(), "yoke: exchange (receive)");
    remote_->receive(local, stream);
  }
}

}  // namespace yoke::detail
