#pragma once

#include "stencil/sweeper.hpp"

namespace yoke::detail {

/// One or more sweeps over a box on a CPU, in tiles that are independent tasks.
///
/// A tile streams along the slowest axis in blocks of slices. Each sweep trails the one before by the radius, and the
/// values between sweeps stay in two buffers that fit the core's cache. Tiles overlap by a rim, as on a GPU.
class HostPass {
 public:
  /// `tile` is the size of the cells that one task owns.
  HostPass(StageAction stage, const SweepArgs& args, int dimensions, const Index<3>& tile, bool checked);

  /// A tile that suits the cache, and leaves enough tasks for that many threads.
  static Index<3> choose_tile(const StageKernels& kernels, const SweepArgs& args, int dimensions, int threads);
  static std::int64_t count_tiles(const Box<3>& work, const Index<3>& tile);

  void run(std::int64_t task) const;

 private:
  class Tile;

  StageAction stage_;
  SweepArgs args_;
  int dimensions_;
  Index<3> tile_;
  bool checked_;
};

}  // namespace yoke::detail
