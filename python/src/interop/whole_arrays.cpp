#include <algorithm>

#include <yoke/assembly/devices.hpp>
#include <yoke/comm/link_probe.hpp>

#include "interop/cuda.hpp"
#include "interop/whole_arrays.hpp"

namespace yoke::python {
namespace {

/// Whether a BoxCopy can describe them: rows are dense, and planes are whole rows apart.
bool is_pitched(const Cells& cells) {
  const auto& [size, strides] = std::pair(cells.size, cells.strides);
  return strides[2] == 1 && strides[1] >= size[2] && strides[0] >= size[1] * strides[1] && strides[0] % strides[1] == 0;
}

BoxCopy box_copy(const Cells& to, const Cells& from) {
  const std::size_t bytes = to.type.size;
  const auto pitch = [&](const Cells& cells) { return Pitch{cells.strides[1] * bytes, cells.strides[0] * bytes}; };
  const Extent extent{to.size[2] * bytes, static_cast<std::size_t>(to.size[1]), static_cast<std::size_t>(to.size[0])};
  return {to.data, pitch(to), from.data, pitch(from), extent};
}

void copy_and_wait(const Cells& to, const Cells& from, const Stream& stream) {
  copy(box_copy(to, from), stream);
  stream.sync();
}

/// Copies cells between devices. A peer can access neither another library's memory nor a plain Buffer, so a direct
/// copy over a working link lands in a temporary pool first.
void send(const Cells& to, const Stream& receiver, const Cells& from, const Stream& sender) {
  sender.sync();
  const Device& source = sender.device();
  const Device& target = receiver.device();
  const bool shares_memory =
      source == target || (source.info().uuid == target.info().uuid && !source.info().modelled_time);
  if (shares_memory || source.info().backend != target.info().backend) return copy_and_wait(to, from, receiver);
  if (LinkProbe().check(source, target, Mechanism::copy).state != LinkState::direct) {
    copy_staged(box_copy(to, from), receiver);
    return receiver.sync();
  }
  const MemoryPool pool(target);
  pool.enable_access(source);
  const Buffer landing(pool, to.count() * to.type.size, receiver);
  receiver.sync();
  const Cells landed = Cells::packed(landing.data(), to.size, to.type);
  copy_and_wait(landed, from, sender);
  pool.disable_access(source);
  copy_and_wait(to, landed, receiver);
}

Device holder_of(const void* data) {
  const PointerInfo where = pointer_info(data);
  return where.device && where.kind != MemoryKind::pinned ? *where.device : devices("cpu").front();
}

}  // namespace

void scatter(ArrayField& array, const Cells& cells) {
  const Stream sender(holder_of(cells.data));
  await_other_libraries(sender.device());
  NumberField& field = array.field();
  for (int local = 0; local < std::ssize(array.team().local_devices()); ++local) {
    const LocalView<void> part = field.view(local, true);
    array.team().processes().agree([&] {
      if (part.box.empty()) return;
      Cells from = cells.within(part.box);
      Buffer packed;
      if (!is_pitched(from)) {
        packed = Buffer(sender.device(), from.count() * from.type.size);
        const Cells strided = std::exchange(from, Cells::packed(packed.data(), from.size, from.type));
        convert(from, strided, sender);
      }
      send(Cells::of(part, array.type()), part.stream, from, sender);
    });
  }
}

Buffer gather(ArrayField& array) {
  const Team& team = array.team();
  const Stream receiver(team.local_devices().front());
  const Index<3> size = index_of(array.shape(), 1);
  const ElementType type = array.type();
  Buffer memory;
  team.processes().collectively("gathering an array", [&] {
    team.processes().agree([&] { memory = Buffer(receiver.device(), size[0] * size[1] * size[2] * type.size); });
  });
  const Cells whole = Cells::packed(memory.data(), size, type);

  if (team.processes().size() > 1) {
    std::vector<std::byte> cells(memory.size_bytes());
    array.read(cells);
    copy_and_wait(whole, Cells::packed(cells.data(), size, type), receiver);
    return memory;
  }
  const NumberField& field = array.field();
  for (int local = 0; local < team.size(); ++local) {
    const LocalView<void> part = field.view(local, false);
    if (!part.box.empty()) send(whole.within(part.box), receiver, Cells::of(part, type), part.stream);
  }
  return memory;
}

}  // namespace yoke::python
