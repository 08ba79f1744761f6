#pragma once

#include <yoke/core/detail/prelude.hpp>
#ifdef YOKE_GPU_COMPILER
#include <yoke/stencil/detail/device/probe_marks.cuh>
#endif

namespace yoke::detail {

/// The address of one cell, with the strides, in cells, to the next row and plane.
struct CellPointer {
  void* data;
  std::ptrdiff_t stride_y;
  std::ptrdiff_t stride_z;
  /// If not 0, `data` is an aligned lane of that many cells in a GPU's memory, which the kernel does not write.
  int width;
  /// The offset from `data` to the cell. Cells that share one `data` then have identical expressions for the addresses
  /// of their common neighbours, so the compiler loads each only once.
  int offset[3];
  /// If set, points to this cell in the thread's register copy of the planes above and below it.
  const void* column;
  /// In a probe, one more than the operand's position. There is then no memory.
  int probed;

  template <class T>
  [[nodiscard]] YOKE_FUNCTION T read(int dz = 0, int dy = 0, int dx = 0) const {
#ifdef YOKE_PROBES
    if constexpr (ProbeWords<T>::count <= max_probed_words) {
      if (probed != 0) return probe_read<T>(probed - 1, dz, dy, dx);
    }
#endif
    if (column != nullptr && dy == 0 && dx == 0) return static_cast<const T*>(column)[dz * width];
    const T* row = static_cast<const T*>(data) + (offset[0] + dz) * stride_z + (offset[1] + dy) * stride_y;
    const int x = offset[2] + dx;
#if YOKE_PTX
    // The compiler does not combine the scalar loads of a lane's cells into a vector load, but it does merge identical
    // vector loads. So each read loads the whole lane.
    if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
      if (width * sizeof(T) == 16) {
        unsigned words[4];
        asm("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];"
            : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
            : "l"(__cvta_generic_to_global(row + (x & -width))));
        T cells[16 / sizeof(T)];
        std::memcpy(cells, words, sizeof words);
        return cells[x & (width - 1)];
      }
    }
#endif
    return row[x];
  }
};

/// Reads what no thread of this launch writes, so that a GPU's compiler can move the load out of loops.
YOKE_FUNCTION double read_constant(const double* value) {
#if YOKE_PTX
  double result;
  asm("ld.global.nc.f64 %0, [%1];" : "=d"(result) : "l"(__cvta_generic_to_global(value)));
  return result;
#else
  return *value;
#endif
}

}  // namespace yoke::detail
