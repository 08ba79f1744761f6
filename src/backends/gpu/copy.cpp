#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include <yoke/core/size.hpp>

#include "backends/gpu/copy.hpp"
#include "runtime/boxes.hpp"

namespace yoke::gpu {
namespace {

constexpr std::size_t largest_pitch = std::numeric_limits<int>::max();  // on every GPU so far

api::PitchedPointer pitched(const void* data, const Pitch& pitch, const Extent& extent) {
  return {const_cast<void*>(data), pitch.row, extent.row_bytes, pitch.plane / pitch.row};
}

WordBox in_words(const BoxCopy& box, unsigned first_block) {
  constexpr std::size_t widest_word = 16;
  const std::size_t all = widest_word | reinterpret_cast<std::uintptr_t>(box.to) |
                          reinterpret_cast<std::uintptr_t>(box.from) | box.extent.row_bytes | box.to_pitch.row |
                          box.from_pitch.row;
  const int shift = std::countr_zero(all);
  return {.to = box.to,
          .from = box.from,
          .to_row = box.to_pitch.row >> shift,
          .to_plane = box.to_pitch.plane >> shift,
          .from_row = box.from_pitch.row >> shift,
          .from_plane = box.from_pitch.plane >> shift,
          .row_words = box.extent.row_bytes >> shift,
          .rows = box.extent.rows,
          .words = box.extent.bytes() >> shift,
          .word_bytes = 1U << shift,
          .first_block = first_block};
}

template <std::size_t Capacity>
void launch_boxes(const Gpu& gpu, const void* kernel, std::span<const BoxCopy> boxes, api::Stream stream) {
  constexpr std::size_t words_per_block = std::size_t{box_copy_threads} * box_copy_words_per_thread;
  BoxList<Capacity> list{};
  unsigned blocks = 0;
  for (std::size_t index = 0; index < Capacity; ++index) {
    list.boxes[index] = index < boxes.size() ? in_words(boxes[index], blocks) : WordBox{.first_block = blocks};
    blocks += static_cast<unsigned>(ceil_div(list.boxes[index].words, words_per_block));
  }
  void* argument = &list;
  gpu.check(api::launch_kernel(kernel, dim3(blocks), dim3(box_copy_threads), &argument, 0, stream),
            "copying by kernel");
}

}  // namespace

void copy_by_engine(const Gpu& gpu, const BoxCopy& box, api::Stream stream) {
  const Extent& extent = box.extent;
  if (extent.rows == 1 || std::max(box.to_pitch.row, box.from_pitch.row) > largest_pitch) {
    detail::for_each_row(box, [&](void* to, const void* from) {
      gpu.call(api::copy, to, from, extent.row_bytes, api::any_direction, stream);
    });
  } else if (extent.planes == 1) {
    gpu.call(api::copy_2d, box.to, box.to_pitch.row, box.from, box.from_pitch.row, extent.row_bytes, extent.rows,
             api::any_direction, stream);
  } else {
    const api::Copy3d parameters{.srcPtr = pitched(box.from, box.from_pitch, extent),
                                 .dstPtr = pitched(box.to, box.to_pitch, extent),
                                 .extent = {extent.row_bytes, extent.rows, extent.planes},
                                 .kind = api::any_direction};
    gpu.call(api::copy_3d, &parameters, stream);
  }
}

void copy_by_kernel(const Gpu& gpu, std::span<const BoxCopy> boxes, api::Stream stream) {
  if (boxes.size() <= few_boxes) return launch_boxes<few_boxes>(gpu, gpu.kernels().copy_few_boxes, boxes, stream);
  for (std::size_t first = 0; first < boxes.size(); first += many_boxes) {
    launch_boxes<many_boxes>(gpu, gpu.kernels().copy_many_boxes,
                             boxes.subspan(first, std::min(many_boxes, boxes.size() - first)), stream);
  }
}

}  // namespace yoke::gpu
