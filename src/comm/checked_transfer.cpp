#include <algorithm>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/core/size.hpp>

#include "comm/checked_transfer.hpp"

namespace yoke::detail {
namespace {

using Word = std::uint64_t;

constexpr std::byte poison_byte{0xA4};
constexpr Word poison = 0xA4A4A4A4A4A4A4A4;

/// Odd, so neither zero nor poison. No two words of one pattern are equal, so misplaced data shows too.
constexpr Word pattern(Word seed, std::size_t index) { return (((seed + index) * 0x9E3779B97F4A7C15) << 1) | 1; }

Word fresh_seed() {
  thread_local std::mt19937_64 random(std::random_device{}());
  return random();
}

/// What is wrong with these words, or "" if they are the pattern.
std::string describe_damage(std::span<const Word> words, Word seed) {
  std::size_t first = 0;
  while (first < words.size() && words[first] == pattern(seed, first)) ++first;
  if (first == words.size()) return "";

  std::size_t wrong = 0;
  for (std::size_t index = first; index < words.size(); ++index) wrong += words[index] != pattern(seed, index) ? 1 : 0;
  const auto all_wrong_are = [&](Word value) { return std::cmp_equal(std::ranges::count(words, value), wrong); };
  std::string_view fate = "arrived wrong";
  if (all_wrong_are(poison)) fate = "never arrived";
  if (all_wrong_are(0)) fate = "arrived as zeros";
  return fmt::format("{} of {} {}, from byte {} on", format_bytes(wrong * sizeof(Word)),
                     format_bytes(words.size_bytes()), fate, first * sizeof(Word));
}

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
  // The runtime chooses the route of a copy, and a copy that works is not thereby direct.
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
    // A device may have only a few peers at a time, and the places belong to the real work.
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
  for (std::size_t index = 0; index < words.size(); ++index) words[index] = pattern(seed_, index);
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
  std::ranges::fill(words, poison);  // it still holds the pattern, which would hide a read-back that moves nothing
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
