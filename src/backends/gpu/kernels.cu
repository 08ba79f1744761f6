#include "backends/gpu/box_copy.hpp"
#include "backends/gpu/open.hpp"

namespace yoke::gpu {
namespace {

template <std::size_t Capacity>
__global__ void __launch_bounds__(box_copy_threads) copy_boxes(const YOKE_GRID_CONSTANT BoxList<Capacity> list) {
  copy_share(list, blockIdx.x, threadIdx.x);
}

}  // namespace

std::shared_ptr<detail::Backend> open() {
  return open_with(
      {reinterpret_cast<const void*>(copy_boxes<few_boxes>), reinterpret_cast<const void*>(copy_boxes<many_boxes>)});
}

}  // namespace yoke::gpu
