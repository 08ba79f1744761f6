#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <yoke/comm/link_probe.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::detail {

/// One end of test transfers: the memory of a device, or the pinned host memory beside it.
struct Endpoint {
  Stream stream;
  std::optional<MemoryPool> pool;  ///< none on the host
  Buffer outgoing;
  Buffer incoming;

  [[nodiscard]] const Device& device() const { return stream.device(); }
  [[nodiscard]] std::string label() const { return pool ? device().label() : "the host"; }
};

/// The memory that test transfers share. Allocating it costs more than a transfer does.
class TransferRig : public std::enable_shared_from_this<TransferRig> {
 public:
  /// Rounds `bytes` up to whole words.
  explicit TransferRig(std::size_t bytes);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  Endpoint& endpoint(const Device& device, MemoryKind kind = MemoryKind::device);
  /// Pinned memory, where patterns are made and read back.
  std::span<std::uint64_t> scratch();

  /// Leaks the rig on purpose. After a hang, freeing its memory or streams would wait for the stuck work.
  void abandon();
  [[nodiscard]] bool abandoned() const { return abandoned_; }

 private:
  std::size_t bytes_;
  std::deque<Endpoint> endpoints_;
  Buffer scratch_;
  bool abandoned_ = false;
};

/// A test transfer in one direction, by one mechanism. Peer access stays enabled while this object lives.
class CheckedTransfer {
 public:
  /// `Route::staged` sends a copy through the host even where it could go directly.
  CheckedTransfer(TransferRig& rig, Endpoint& from, Endpoint& to, Mechanism mechanism, Route wanted = Route::direct);
  CheckedTransfer(const CheckedTransfer&) = delete;
  CheckedTransfer& operator=(const CheckedTransfer&) = delete;
  ~CheckedTransfer();

  /// What `verify` returns if the data is intact.
  [[nodiscard]] const LinkVerdict& expected() const { return expected_; }
  [[nodiscard]] const Stream& stream() const { return (mechanism_ == Mechanism::load ? to_ : from_)->stream; }

  /// Arms, issues and verifies one transfer of the whole rig. A kernel that has no access is not run.
  [[nodiscard]] LinkVerdict check();

  /// Puts a pattern that was never used before in the source, and poison in the target, for transfers of this size.
  void arm(std::size_t bytes);
  void issue() const;
  /// Waits for what was issued.
  void finish() const;
  [[nodiscard]] LinkVerdict verify() const;

 private:
  [[nodiscard]] const Endpoint& remote() const { return *(mechanism_ == Mechanism::load ? from_ : to_); }
  void enable_access();
  void sync(const Stream& stream) const;

  TransferRig* rig_;
  Endpoint* from_;
  Endpoint* to_;
  Mechanism mechanism_;
  LinkVerdict expected_;
  bool enabled_ = false;
  std::size_t bytes_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace yoke::detail
