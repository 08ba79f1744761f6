#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/core/size.hpp>

#include "comm/checked_transfer.hpp"
#include "comm/pattern.hpp"

namespace yoke::detail {
namespace {

using Word = std::uint64_t;

}  // namespace

TransferRig::TransferRig(std::size_t bytes) {
  constexpr std::size_t most = std::size_t{1} << 40;
  if (bytes == 0 || bytes > most) {
    throw InputError(fmt::format("a test transfer has 1 byte to {}, not {} bytes", format_bytes(most), bytes));
  }
  bytes_ = round_up(bytes, sizeof(Word));
}

Endpoint& TransferRig::endpoint(const Device& device, MemoryKind kind) {
  const bool on_device = kind == MemoryKind::device;
  for (Endpoint& known : endpoints_) {
    if (known.device() == device && known.pool.has_value() == on_device) return known;
  }
  const Stream stream(device);
  const std::optional<MemoryPool> pool = on_device ? std::optional(MemoryPool(device)) : std::nullopt;
  const auto allocate = [&] { return pool ? Buffer(*pool, bytes_, stream) : Buffer(device, bytes_, kind); };
  Endpoint made{stream, pool, allocate(), allocate()};
  stream.sync();
  return endpoints_.emplace_back(std::move(made));
}

std::span<std::uint64_t> TransferRig::scratch() {
  if (scratch_.size_bytes() == 0) scratch_ = Buffer(endpoints_.front().device(), bytes_, MemoryKind::pinned);
  return {scratch_.data<Word>(), bytes_ / sizeof(Word)};
}

void TransferRig::abandon() {
  static std::mutex mutex;
  static auto& kept = *new std::vector<std::shared_ptr<TransferRig>>;
  const std::scoped_lock lock(mutex);
  kept.push_back(shared_from_this());
  abandoned_ = true;
}

CheckedTransfer::CheckedTransfer(TransferRig& rig, Endpoint& from, Endpoint& to, Mechanism mechanism, Route wanted)
    : rig_(&rig), from_(&from), to_(&to), mechanism_(mechanism) {
  if (wanted == Route::staged) {
    expected_.state = LinkState::staged;
    return;
  }
  enable_access();
  if (mechanism != Mechanism::copy) return;
  // The runtime may stage a copy by itself, so a copy that works does not prove that the link is direct.
  if (copy_route(to.incoming.data(), from.outgoing.data(), stream()) == Route::direct) {
    expected_ = {};
  } else {
    expected_.state = LinkState::staged;
  }
}

void CheckedTransfer::enable_access() {
  const Device& user = stream().device();
  const std::optional<MemoryPool>& pool = remote().pool;
  if (!pool || pool->is_accessible_from(user)) return;
  if (!user.has_peer_access_to(pool->device())) {
    expected_ = {LinkState::staged, fmt::format("{} has no peer access to {}", user.label(), remote().label())};
    return;
  }
  try {
    pool->enable_access(user);
    enabled_ = true;
  } catch (const DeviceError& refusal) {
    expected_ = {LinkState::staged, refusal.what()};
  }
}

CheckedTransfer::~CheckedTransfer() {
  const std::optional<MemoryPool>& pool = remote().pool;
  if (!enabled_ || !pool || rig_->abandoned()) return;
  try {
    // A device can have access enabled with only a few peers at a time, so free the slot for the real work.
    pool->disable_access(stream().device());
  } catch (const Error& error) {
    notice(error.what());
  }
}

LinkVerdict CheckedTransfer::check() {
  if (mechanism_ != Mechanism::copy && expected_.state != LinkState::direct) return expected_;
  arm(rig_->bytes());
  issue();
  return verify();
}

void CheckedTransfer::arm(std::size_t bytes) {
  bytes_ = bytes;
  seed_ = fresh_seed();
  const std::span<Word> words = rig_->scratch().first(bytes / sizeof(Word));
  fill_pattern(words, seed_);
  copy(from_->outgoing.data(), words.data(), bytes, from_->stream);
  fill_bytes(to_->incoming.data(), poison_byte, bytes, to_->stream);
  sync(from_->stream);
  sync(to_->stream);
}

void CheckedTransfer::issue() const {
  const Extent extent{bytes_};
  const BoxCopy box{to_->incoming.data(), Pitch::packed(extent), from_->outgoing.data(), Pitch::packed(extent), extent};
  if (mechanism_ != Mechanism::copy) {
    copy_by_kernel({&box, 1}, stream());
  } else if (expected_.state == LinkState::staged) {
    copy_staged(box, stream());
  } else {
    copy(box, stream());
  }
}

void CheckedTransfer::finish() const { sync(stream()); }

LinkVerdict CheckedTransfer::verify() const {
  finish();
  const std::span<Word> words = rig_->scratch().first(bytes_ / sizeof(Word));
  std::ranges::fill(words, poison_word);  // still holds the pattern, which would hide a failed read-back
  copy(words.data(), to_->incoming.data(), bytes_, to_->stream);
  sync(to_->stream);
  std::string damage = describe_damage(words, seed_);
  return damage.empty() ? expected_ : LinkVerdict{LinkState::corrupt, std::move(damage)};
}

void CheckedTransfer::sync(const Stream& stream) const {
  try {
    stream.sync();
  } catch (const Timeout&) {
    rig_->abandon();
    throw Timeout(fmt::format(
        "a test {} from {} to {} did not finish in {:g} s; peer traffic is often blocked by PCIe ACS or the "
        "IOMMU, so disable ACS on the PCIe switches, and turn the IOMMU off or to pass-through (iommu=pt)",
        to_string(mechanism_), from_->label(), to_->label(), timeout().count()));
  }
}

}  // namespace yoke::detail
