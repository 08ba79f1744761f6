#pragma once

// Numbers in one device's memory, with any strides and a type that is known only at run time.

#include <yoke/runtime/copy.hpp>
#include <yoke/stencil/field.hpp>

namespace yoke::python {

struct Cells {
  std::byte* data;
  Index<3> size;
  Index<3> strides;  ///< in cells; they may be zero or negative
  ElementType type;

  static Cells packed(void* data, const Index<3>& size, ElementType type) {
    return {static_cast<std::byte*>(data), size, {size[1] * size[2], size[2], 1}, type};
  }
  static Cells of(const LocalView<void>& view, ElementType type) {
    return {static_cast<std::byte*>(view.data), view.box.end - view.box.begin, view.strides, type};
  }

  [[nodiscard]] YOKE_FUNCTION std::int64_t count() const { return size[0] * size[1] * size[2]; }
  [[nodiscard]] YOKE_FUNCTION std::byte* at(const Index<3>& index) const {
    const std::int64_t offset = index[0] * strides[0] + index[1] * strides[1] + index[2] * strides[2];
    return data + offset * static_cast<std::int64_t>(type.size);
  }
  [[nodiscard]] Cells within(const Box<3>& box) const { return {at(box.begin), box.end - box.begin, strides, type}; }
};

// These two run kernels on the stream's device, and wait for them.

/// If the types differ, `to` holds floats, or bytes that become 1 where `from` is not 0.
void convert(const Cells& to, const Cells& from, const Stream& stream);

/// Infinity if a cell is NaN.
double greatest_magnitude(const Cells& cells, const Stream& stream);

}  // namespace yoke::python
