#pragma once

// The kernel that gives each warp, or in 3D each block, its FusedTile.

#include <yoke/stencil/detail/fused_tile.cuh>

namespace yoke::detail {

template <class P, class Shape>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks_per_processor)
    fused_sweeps(const __grid_constant__ typename P::Functor functor, const __grid_constant__ SweepArgs args,
                 const __grid_constant__ FusedTiling tiling) {
  using G = FusedGeometry<P, Shape>;
  extern __shared__ __align__(16) std::byte fused_shared[];
  // The shuffle shows the compiler that a warp agrees on its tile, so it keeps the loop in uniform registers.
  const int warp = __shfl_sync(whole_warp, blockIdx.x * Shape::warps + threadIdx.x / warp_threads, 0);
  int tile = G::planes ? blockIdx.x : warp;

  const int steady_strips = tiling.steady_end - tiling.steady_begin;
  const int edge_tiles = (tiling.strips - steady_strips) * tiling.bands * tiling.edge_chunks;
  const bool steady = tile >= edge_tiles;  // the slower tiles start first
  if (steady) tile -= edge_tiles;
  const int strips = steady ? steady_strips : tiling.strips - steady_strips;
  const int chunks = steady ? tiling.chunks : tiling.edge_chunks;
  if (tile >= strips * tiling.bands * chunks) return;
  int strip = tile % strips;
  strip += steady ? tiling.steady_begin : strip < tiling.steady_begin ? 0 : steady_strips;
  const int band = tile / strips % tiling.bands;
  const int chunk = tile / strips / tiling.bands;

  const int slices = static_cast<int>(args.work.extent(G::axis));
  const int periods = ceil_div(slices, Shape::period);
  const auto chunk_begin = [&](int number) {  // only the last chunk may end within a period
    const int offset = (number * (periods / chunks) + min(number, periods % chunks)) * Shape::period;
    return static_cast<int>(args.work.begin[G::axis]) + min(offset, slices);
  };
  FusedTile<P, Shape> fused(functor, args, *reinterpret_cast<typename G::Shared*>(fused_shared),
                            tiling.origin_x + strip * G::owned_x - G::rim_x,
                            static_cast<int>(args.work.begin[1]) + band * G::owned_y - G::rim_y, chunk_begin(chunk),
                            chunk_begin(chunk + 1));
  // The two share no live registers, so the rarer one cannot make the other spill.
  if (!G::planes && steady) {
    fused.template run<Tests::none>();
    fused.write_partials(warp);
  } else {
    fused.template run<Tests::cells>();
    fused.write_partials(warp);
  }
}

template <class P, class Shape>
FusedKernel fused_kernel() {
  using G = FusedGeometry<P, Shape>;
  return {.kernel = {reinterpret_cast<const void*>(fused_sweeps<P, Shape>),
                     {Shape::threads, 1, 1},
                     sizeof(typename G::Shared)},
          .depth = Shape::depth,
          .period = Shape::period,
          .rim_x = G::rim_x,
          .owned_x = G::owned_x,
          .owned_y = G::owned_y,
          .tiles_per_block = G::planes ? 1 : Shape::warps};
}

}  // namespace yoke::detail
