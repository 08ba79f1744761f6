#include <vector>

#include <yoke/core/error.hpp>
#include <yoke/runtime/copy.hpp>

#include "runtime/backend.hpp"
#include "runtime/boxes.hpp"
#include "runtime/registry.hpp"
#include "runtime/staging.hpp"

namespace yoke {
namespace {

using detail::Location;

/// One side of a copy.
struct Side {
  Side(const void* data, const Stream& stream)
      : pointer(data), location(detail::locate(data, &stream.device().impl())) {}

  [[nodiscard]] bool is_reached_by(const Device& device) const { return detail::reaches(device, pointer, location); }

  /// The device that moves this side to or from pinned memory.
  [[nodiscard]] Device mover(const Stream& stream) const {
    const bool any_will_do = location.kind != MemoryKind::device && is_reached_by(stream.device());
    return any_will_do ? stream.device() : location.owner->handle();
  }

  const void* pointer;
  Location location;
};

/// For a copy that the stream's device cannot make, finds another device that can make it using only its own memory and
/// the host's.
std::optional<Device> find_delegate(const Side& to, const Side& from, const Stream& stream) {
  const Device candidate = (to.is_reached_by(stream.device()) ? from : to).location.owner->handle();
  // A driver may read pageable memory early, which would overtake another back end's work.
  if (!candidate.impl().shares_driver_with(stream.device().impl())) return std::nullopt;
  for (const Location& side : {to.location, from.location}) {
    if (side.kind == MemoryKind::device && !side.owner->shares_memory_with(candidate.impl())) return std::nullopt;
  }
  return to.is_reached_by(candidate) && from.is_reached_by(candidate) ? std::optional(candidate) : std::nullopt;
}

bool reaches_both(const Stream& stream, const Side& to, const Side& from) {
  return to.is_reached_by(stream.device()) && from.is_reached_by(stream.device());
}

}  // namespace

void copy(void* to, const void* from, std::size_t bytes, const Stream& stream) {
  copy({.to = to, .from = from, .extent = {bytes}}, stream);
}

void copy(const BoxCopy& box, const Stream& stream) {
  if (box.extent.bytes() == 0) return;
  const BoxCopy simple = detail::simplified(box);
  const Side to(box.to, stream);
  const Side from(box.from, stream);
  if (reaches_both(stream, to, from)) {
    stream.impl().copy(simple);
  } else if (const auto other = find_delegate(to, from, stream)) {
    detail::Staging::of(stream).delegate(simple, stream, *other);
  } else {
    copy_staged(simple, stream);
  }
}

void copy_staged(const BoxCopy& box, const Stream& stream) {
  if (box.extent.bytes() == 0) return;
  detail::Staging::of(stream).pipeline(detail::simplified(box), stream, Side(box.from, stream).mover(stream),
                                       Side(box.to, stream).mover(stream));
}

Route copy_route(const void* to, const void* from, const Stream& stream) {
  const Side target(to, stream);
  const Side source(from, stream);
  return reaches_both(stream, target, source) || find_delegate(target, source, stream) ? Route::direct : Route::staged;
}

void copy_by_kernel(std::span<const BoxCopy> boxes, const Stream& stream) {
  std::vector<BoxCopy> simple;
  simple.reserve(boxes.size());
  for (const BoxCopy& box : boxes) {
    if (box.extent.bytes() == 0) continue;
    simple.push_back(detail::simplified(box));
    detail::check_kernel_reaches(stream.device(), box.to);
    detail::check_kernel_reaches(stream.device(), box.from);
  }
  if (!simple.empty()) stream.impl().copy_by_kernel(simple);
}

void fill_bytes(void* to, std::byte value, std::size_t bytes, const Stream& stream) {
  if (bytes == 0) return;
  if (to == nullptr) throw InputError("the target of a fill is a null pointer");
  detail::check_kernel_reaches(stream.device(), to);
  stream.impl().fill(to, value, bytes);
}

}  // namespace yoke
