#pragma once

// The arguments of one launch of `put_and_meet`. They are plain C data, because they also cross into the NVSHMEM
// module.

#include <cstddef>
#include <cstdint>

namespace yoke::detail {

inline constexpr unsigned put_threads = 256;

/// One block's work.
struct Put {
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
  int rank;
};

/// A rank to synchronise with. Each of the two writes the step that it has reached to a flag in the other's memory.
struct Partner {
  std::uint64_t* their_flag;
  std::uint64_t* our_flag;
  int rank;
};

/// How a kernel reports a wait that has lasted too long.
struct Alarm {
  std::uint64_t patience_ns;
  int* silent_rank;  ///< in pinned memory; the kernel writes the rank that it is waiting for
};

struct PutRound {
  const Put* puts;
  unsigned put_count;  ///< the grid has this many blocks, or one if it is 0
  const Partner* partners;
  unsigned partner_count;
  unsigned* finished_blocks;  ///< 0 between launches
  std::uint64_t step;
  Alarm alarm;
};

}  // namespace yoke::detail
