#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <yoke/runtime/device.hpp>

namespace yoke {

namespace detail {
class TransferRig;
}

/// A way to move data from one device to another. On real machines each can fail while the others work.
enum class Mechanism : std::uint8_t {
  copy,   ///< `yoke::copy`, in a stream of the sender
  load,   ///< a kernel of the receiver reads the sender's memory
  store,  ///< a kernel of the sender writes the receiver's memory
};
inline constexpr std::array all_mechanisms{Mechanism::copy, Mechanism::load, Mechanism::store};

enum class LinkState : std::uint8_t {
  direct,   ///< the data arrived intact
  staged,   ///< there is no peer access, or enabling it failed, so data must be copied through the host
  corrupt,  ///< the data arrived wrong, or not at all
};

/// The enumerator's name.
std::string_view to_string(Mechanism mechanism);
std::string_view to_string(LinkState state);

struct LinkVerdict {
  LinkState state = LinkState::direct;
  std::string detail;  ///< why it is not direct
};

/// Tests a link by copying a fresh pattern onto a target that was filled with a poison value. The probe keeps two
/// buffers on each device that it has tested, and leaves no peer access enabled. Not thread-safe.
class LinkProbe {
 public:
  /// Some faults begin only past the first pages, so the quick form still moves megabytes.
  static constexpr std::size_t quick_bytes = std::size_t{4} << 20;

  explicit LinkProbe(std::size_t bytes = quick_bytes);

  /// Tests the direction in which data goes from `from` to `to`. A copy that must be staged through the host is tested
  /// too. Throws Timeout, naming the pair, if the transfer hangs.
  [[nodiscard]] LinkVerdict check(const Device& from, const Device& to, Mechanism mechanism);

 private:
  std::shared_ptr<detail::TransferRig> rig_;
};

}  // namespace yoke
