#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <yoke/core/error.hpp>

namespace yoke {

/// What goes wrong with data on its way from the memory of device `from` to that of `to`: in copies, in stores by
/// `from`, or in loads by `to`. Copies that are staged through the host are not affected.
struct LinkFault {
  enum class Mechanism { any, copy, load, store };
  enum class Effect {
    corrupt,  ///< every byte arrives changed
    drop,     ///< copies and stores move nothing; a kernel's loads give zeros
    hang,     ///< the stream never gets past it; a sync throws Timeout at once
    refuse,   ///< the access of `from` to `to` is advertised, and enabling it fails
  };

  int from = 0;
  int to = 0;
  Effect effect = Effect::corrupt;
  Mechanism mechanism = Mechanism::any;
  std::size_t after_bytes = 0;  ///< this many bytes of each copy or access are unaffected
};

struct SimOptions {
  std::uint64_t seed = 1;         ///< picks the order in which work runs
  std::size_t memory_bytes = 0;   ///< of each device; 0 takes the machine's, or 16 GiB where that is unknown
  std::optional<int> peer_limit;  ///< how many peers a device can have access enabled with, in either direction
  std::vector<LinkFault> faults;
  /// The number of a `Stream::wait` to ignore, counting from 0. A test can use it to show that the wait is needed.
  std::optional<std::size_t> lost_wait;
};

/// A simulated device found a missing wait, a forbidden access, or a use of memory that is not allocated.
class SimViolation : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace yoke
