#pragma once

#include <cstdint>

#include <yoke/runtime/stream.hpp>

#include "transports/common/put_round.hpp"

namespace yoke::detail {

/// Plain stores through mapped addresses.
void launch_mapped_puts(const PutRound& round, const Stream& stream);

/// One all-gather of 64-bit words. A store to an `everyone` address lands at the `own` address of every rank.
struct GatherRound {
  const std::uint64_t* mine;
  std::uint64_t* all;
  unsigned count;  ///< from each rank
  unsigned rank;
  unsigned ranks;
  std::uint64_t* everyone_slots;
  const std::uint64_t* own_slots;
  std::uint64_t* everyone_flags;
  std::uint64_t* own_flags;
  std::uint64_t step;
  Alarm alarm;
};

/// False where the device runs the code of an architecture before Hopper, which lacks the instruction.
bool has_multicast_kernel(const Device& device);
void launch_multicast_gather(const GatherRound& round, const Stream& stream);

}  // namespace yoke::detail
