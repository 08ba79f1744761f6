#include <algorithm>
#include <bit>

#include "runtime/backend.hpp"
#include "runtime/boxes.hpp"
#include "runtime/staging.hpp"

namespace yoke::detail {
namespace {

// Large enough to hide the overhead of each piece's calls, and small enough that reading and writing overlap early.
constexpr std::size_t largest_slot_bytes = std::size_t{2} << 20;

/// Returns the last of `buffers`, after appending a larger one if it is too small. The older ones are kept, because
/// work in flight may still use them.
std::byte* at_least(std::vector<Buffer>& buffers, const Device& device, std::size_t bytes, MemoryKind kind) {
  if (buffers.empty() || buffers.back().size_bytes() < bytes) buffers.emplace_back(device, std::bit_ceil(bytes), kind);
  return buffers.back().data();
}

}  // namespace

Staging& Staging::of(const Stream& stream) {
  StreamImpl& impl = stream.impl();
  std::call_once(impl.staging_made_, [&] { impl.staging_ = std::make_unique<Staging>(); });
  return *impl.staging_;
}

void Staging::delegate(const BoxCopy& box, const Stream& stream, const Device& other) {
  const std::scoped_lock lock(mutex_);
  auto side = std::ranges::find(delegates_, other, &Stream::device);
  if (side == delegates_.end()) side = delegates_.emplace(side, other);
  side->wait(stream.record());
  side->impl().copy(box);
  stream.wait(side->record());
}

Staging::Lane& Staging::lane_for(const Stream& stream, const Device& reader, const Device& writer) {
  for (Lane& lane : lanes_) {
    if (lane.reader == reader && lane.writer == writer) return lane;
  }
  Lane lane{.reader = reader,
            .writer = writer,
            .slots = {{Event(reader), Event(writer)}, {Event(reader), Event(writer)}},
            .forked = Event(stream.device())};
  if (reader != stream.device()) lane.reading.emplace(reader);
  if (writer != stream.device() || !lane.reading) lane.writing.emplace(writer);
  return lanes_.emplace_back(std::move(lane));
}

void Staging::pipeline(const BoxCopy& box, const Stream& stream, const Device& reader, const Device& writer) {
  const std::scoped_lock lock(mutex_);
  Lane& lane = lane_for(stream, reader, writer);
  const std::size_t slot_bytes = std::bit_ceil(std::min(box.extent.bytes(), largest_slot_bytes));
  // Host code can use a GPU's pinned memory, but not the other way round.
  const Device& pinner = reader.info().runs_host_code ? writer : reader;
  std::byte* slots = at_least(lane.pinned, pinner, 2 * slot_bytes, MemoryKind::pinned);
  const Stream& reading = lane.reading ? *lane.reading : stream;
  const Stream& writing = lane.writing ? *lane.writing : stream;
  if (lane.reading) {
    stream.record(lane.forked);
    reading.wait(lane.forked);
  }

  const Pieces pieces(box, slot_bytes);
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    const BoxCopy piece = pieces[index];
    const Slot& slot = lane.slots[index % 2];
    std::byte* pinned = slots + index % 2 * slot_bytes;
    const Pitch packed = Pitch::packed(piece.extent);

    if (index >= 2) reading.wait(slot.emptied);
    reading.impl().copy(simplified({pinned, packed, piece.from, piece.from_pitch, piece.extent}));
    reading.record(slot.filled);
    writing.wait(slot.filled);
    writing.impl().copy(simplified({piece.to, piece.to_pitch, pinned, packed, piece.extent}));
    writing.record(slot.emptied);
  }
  if (lane.writing) stream.wait(lane.slots[(pieces.size() - 1) % 2].emptied);
}

void Staging::lend_scratch(const Device& device, std::size_t bytes, const std::function<void(void*)>& issue) {
  const std::scoped_lock lock(scratch_mutex_);
  issue(at_least(scratch_, device, bytes, MemoryKind::device));
}

}  // namespace yoke::detail
