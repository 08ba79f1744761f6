#pragma once

namespace yoke::detail {

/// What choosing and compiling a kernel at run time needs to know of a GPU, or of a partition's share of one.
struct GpuTraits {
  int architecture = 0;  ///< 90 for sm_90, and 0x90a for gfx90a
  int processors = 0;
  int shared_bytes = 0;     ///< the most that a block can have
  int double_slowdown = 2;  ///< how many times slower double precision is than single
  double bytes_per_second = 0;
  double cache_bytes = 0;
  int lanes = 32;                     ///< of a warp or wavefront
  int issue_cycles = 1;               ///< cycles for a scheduler to issue one instruction of a warp
  bool copies_asynchronously = true;  ///< from global to shared memory
};

}  // namespace yoke::detail
