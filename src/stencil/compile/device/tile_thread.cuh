#pragma once

// One thread's place in a tile, and all that a fused kernel does besides calling functors: loads, stores, boxes, and
// passing values between threads.

#include <yoke/core/detail/kernel_parameter.cuh>
#include <yoke/core/detail/warp.cuh>

#include "stencil/compile/device/pipeline_args.hpp"
#include "stencil/compile/device/words.cuh"

namespace yoke::detail {

YOKE_FUNCTION constexpr int vector_bytes(int bytes) { return (bytes | 16) & -(bytes | 16); }

/// A thread's cells of one row, aligned for the widest vectors that they can move in.
template <class Word, int Count>
struct alignas(vector_bytes(sizeof(Word) * Count)) Lane {
  Word at[Count];
};

template <class Word, int Rows, int Width>
__device__ __forceinline__ void copy_slice(Word (&to)[Rows][Width], const Word (&from)[Rows][Width]) {
#pragma unroll
  for (int cell = 0; cell < Rows * Width; ++cell) to[cell / Width][cell % Width] = from[cell / Width][cell % Width];
}

template <class Word, int Rows, int Width>
__device__ __forceinline__ void clear_slice(Word (&slice)[Rows][Width]) {
#pragma unroll
  for (int cell = 0; cell < Rows * Width; ++cell) slice[cell / Width][cell % Width] = 0;
}

/// Makes room for a channel's next slice. In an unrolled loop this only renames registers.
template <class Slice, int Ages>
__device__ __forceinline__ void grow_older(Slice (&channel)[Ages]) {
#pragma unroll
  for (int age = Ages - 1; age > 0; --age) copy_slice(channel[age], channel[age - 1]);
}

/// Loads from memory that the kernel does not write.
template <class Word>
__device__ __forceinline__ Word read_only(const Word* word) {
#if YOKE_PTX
  return __ldg(word);
#else
  return *word;
#endif
}

/// The minimum number of resident blocks, for `__launch_bounds__`. AMD's compiler would spill heavily to meet a bound,
/// so it is left to take the registers that it needs.
YOKE_FUNCTION constexpr int residents([[maybe_unused]] int blocks) {
#ifdef YOKE_AMD
  return 1;
#else
  return blocks;
#endif
}

__device__ __forceinline__ std::byte* shared_memory() {
  extern __shared__ Lane<u32, 4> dynamic_shared[];
  return reinterpret_cast<std::byte*>(dynamic_shared);
}

/// Starts a copy from global to shared memory. `Alone` says that no later copy wants the rest of its sector.
template <int Size, bool Alone = true>
__device__ __forceinline__ void start_copy(std::byte* to, const std::byte* from) {
#if YOKE_PTX >= 800
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (Size == 16 && Alone) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(shared), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" : : "r"(shared), "l"(from), "n"(Size) : "memory");
  }
#else
  *reinterpret_cast<Lane<u32, Size / 4>*>(to) = *reinterpret_cast<const Lane<u32, Size / 4>*>(from);
#endif
}

/// Ends a batch of copies.
__device__ __forceinline__ void commit_copies() {
#if YOKE_PTX >= 800
  asm volatile("cp.async.commit_group;" : : : "memory");
#endif
}

/// Waits for all of the thread's batches but the latest few.
template <int Pending>
__device__ __forceinline__ void finish_copies() {
#if YOKE_PTX >= 800
  asm volatile("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
#endif
}

/// `Lanes` is the hardware's warp width. `Periodic` and `Wrapping` have a bit for each axis, and correspond to
/// `Group::period` and `Group::wraps`.
template <int Lanes, int Width, int Rows, int Warps, unsigned Periodic, unsigned Wrapping>
class TileThread {
 public:
  __device__ __forceinline__ TileThread(const PipelineArgs& args, std::byte* shared)
      : args_(args),
        tile_(args.tiles[blockIdx.x]),
        shared_(shared),
        lane_(static_cast<int>(threadIdx.x % Lanes)),
        warp_(Warps > 1 ? static_cast<int>(threadIdx.x / Lanes) : 0),
        first_cell_(tile_.first_cell + lane_ * Width),
        first_row_(tile_.first_row + warp_ * Rows),
        x_(periodic<2>(first_cell_)),
        x_offset_(stored<2>(first_cell_, Width)) {
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      y_[row] = periodic<1>(first_row_ + row);
      row_offsets_[row] = Warps > 1 ? stored<1>(first_row_ + row) * args.row_stride : 0;
    }
    owned_ = cells_where([&](int row, int cell) { return is_near_owned(row, cell, {0, 1}, {0, 1}); });
  }

  [[nodiscard]] __device__ __forceinline__ Range iterations() const { return tile_.iterations; }

  /// The word held by the thread `Distance` lanes away. Beyond the ends of the warp, this thread's own word is
  /// returned.
  template <int Distance, class Word>
  [[nodiscard]] __device__ __forceinline__ static Word from_lane(Word word) {
    if constexpr (Distance > 0) return shuffle_down(word, Distance, Lanes);
    return shuffle_up(word, -Distance, Lanes);
  }

  // Indices, as a functor sees them.
  template <Form F>
  [[nodiscard]] __device__ __forceinline__ int x(int cell) const {
    return F == Form::careful && !has<2>(Wrapping) ? periodic<2>(x_ + cell) : x_ + cell;
  }
  [[nodiscard]] __device__ __forceinline__ int y(int row) const { return y_[row]; }
  [[nodiscard]] __device__ __forceinline__ int z(int slice) const { return periodic<0>(slice); }

  // A set of the thread's cells has a bit for each, row by row.
  [[nodiscard]] __device__ __forceinline__ unsigned cells_in(const NodeArgs& node) const {
    return cells_where([&](int row, int cell) {
      return node.box[1].contains(y(row)) && node.box[2].contains(x<Form::careful>(cell));
    });
  }
  [[nodiscard]] __device__ __forceinline__ bool is_on(const NodeArgs& node, int turn, int slice) const {
    return turn >= args_.skipped_turns && node.box[0].contains(z(slice));
  }
  [[nodiscard]] __device__ __forceinline__ bool owns(int slice, int row, int cell) const {
    return tile_.owned[0].contains(slice) && (owned_ >> (row * Width + cell) & 1) != 0;
  }
  /// Whether a cell is within an op's rim, where everything that the op reads is valid.
  [[nodiscard]] __device__ __forceinline__ bool needs(int slice, int row, int cell, Range slices, Range rows,
                                                      Range cells) const {
    return is_near(slice, tile_.owned[0], slices) && is_near_owned(row, cell, rows, cells);
  }

  template <class Word>
  [[nodiscard]] __device__ __forceinline__ static Word profile(const void* values, int index, Range box, int words,
                                                               int word) {
    const int nearest = std::clamp(index, box.begin, std::max(box.begin, box.end - 1));
    return box.begin < box.end ? read_only(static_cast<const Word*>(values) + std::ptrdiff_t{nearest} * words + word)
                               : 0;
  }

  template <Form F, class Cells>
  [[nodiscard]] __device__ __forceinline__ Cells load(int field, int slice, int row) const {
    return *reinterpret_cast<const Cells*>(address<F>(args_.sources[field], slice, row, sizeof(Cells) / Width));
  }

  /// Like `load`, but asynchronous, into a buffer in shared memory. That takes no registers while the load is in
  /// flight, and the assembler cannot delay it until its use, as it would an ordinary load.
  template <Form F, class Cells>
  __device__ __forceinline__ void start_load(int field, int slice, int buffer) const {
    constexpr int unit = vector_bytes(sizeof(Cells));
#pragma unroll
    for (int byte = 0; byte < Rows * sizeof(Cells); byte += unit) {
      const std::byte* lane = address<F>(args_.sources[field], slice, byte / sizeof(Cells), sizeof(Cells) / Width);
      start_copy<unit, unit == sizeof(Cells)>(own_unit<unit>(buffer, byte), lane + byte % sizeof(Cells));
    }
  }

  /// Returns what `start_load` fetched. Call `finish_copies` first.
  template <class Cells>
  [[nodiscard]] __device__ __forceinline__ Cells take_load(int buffer, int row) const {
    constexpr int unit = vector_bytes(sizeof(Cells));
    Lane<Lane<u32, unit / 4>, sizeof(Cells) / unit> units;
#pragma unroll
    for (int byte = 0; byte < sizeof(Cells); byte += unit)
      units.at[byte / unit] =
          *reinterpret_cast<const Lane<u32, unit / 4>*>(own_unit<unit>(buffer, row * sizeof(Cells) + byte));
    return __builtin_bit_cast(Cells, units);
  }

  /// Where the thread's cells of a row lie, as the pass found them.
  template <class Word>
  [[nodiscard]] __device__ __forceinline__ const Word* source(int field, int slice, int row, int words) const {
    return reinterpret_cast<const Word*>(
        address<Form::careful>(args_.sources[field], slice, row, words * sizeof(Word)));
  }

  template <Form F, class Word, int Count>
  __device__ __forceinline__ void store(int field, int slice, int row, const Lane<Word, Count>& cells) const {
    constexpr int words = Count / Width;
    constexpr unsigned whole_lane = (1U << Width) - 1;
    const unsigned owned = owned_ >> row * Width & whole_lane;
    const bool stores = tile_.owned[0].contains(slice) && args_.destinations[field] != nullptr;
    auto* const to =
        reinterpret_cast<Word*>(address<Form::quick>(args_.destinations[field], slice, row, words * sizeof(Word)));
    if (stores && owned == whole_lane) *reinterpret_cast<Lane<Word, Count>*>(to) = cells;
    if (F != Form::careful || !stores || owned == 0 || owned == whole_lane) return;
#pragma unroll
    for (int word = 0; word < Count; ++word) {
      if ((owned >> word / words & 1) != 0) to[word] = cells.at[word];
    }
  }

  /// Starts copying the warp's rows of a staged field to its buffer, in vectors that lie side by side in memory.
  template <Form F, class Cells>
  __device__ __forceinline__ void start_load_staged(int field, int slice, int buffer) const {
    using Row = StagedRow<Cells>;
    const std::ptrdiff_t first = args_.stored[2].begin * Row::cell_bytes;
    const std::ptrdiff_t last = args_.stored[2].end * Row::cell_bytes - Row::unit;
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      const std::byte* from = args_.sources[field] + (slice_offset<F>(slice) + row_offsets_[row]) * Row::cell_bytes;
      std::byte* const to = shared_ + buffer + (warp_ * Rows + row) * Row::bytes;
      Row::for_each_unit(lane_, [&](int byte) {
        std::ptrdiff_t at = tile_.first_cell * Row::cell_bytes + byte;
        if (F != Form::quick && has<2>(Wrapping)) at = wrapped(at, args_.size[2] * Row::cell_bytes);
        start_copy<Row::unit>(to + byte, from + (F != Form::quick ? std::clamp(at, first, last) : at) - first);
      });
    }
  }

  /// Returns what `start_load_staged` fetched. The whole warp must have called `finish_copies` first.
  template <class Cells>
  [[nodiscard]] __device__ __forceinline__ Cells take_load_staged(int buffer, int row) const {
    return reinterpret_cast<const Cells*>(shared_ + buffer)[(warp_ * Rows + row) * Lanes + lane_];
  }

  template <Form F, class Word, int Count>
  __device__ __forceinline__ void store_staged(int field, int slice, int row, const Lane<Word, Count>& cells,
                                               int buffer) const {
    using Row = StagedRow<Lane<Word, Count>>;
    using Unit = Lane<u32, Row::unit / 4>;
    if (!tile_.owned[0].contains(slice) || !tile_.owned[1].contains(first_row_ + row)) return;
    if (args_.destinations[field] == nullptr) return;
    std::byte* const from = shared_ + buffer + warp_ * Row::bytes;
    sync_lanes();
    reinterpret_cast<Lane<Word, Count>*>(from)[lane_] = cells;
    sync_lanes();
    const std::ptrdiff_t first =
        slice_offset<Form::quick>(slice) + row_offsets_[row] + tile_.first_cell - args_.stored[2].begin;
    std::byte* const to = args_.destinations[field] + first * Row::cell_bytes;
    const Range owned{(tile_.owned[2].begin - tile_.first_cell) * static_cast<int>(Row::cell_bytes),
                      (tile_.owned[2].end - tile_.first_cell) * static_cast<int>(Row::cell_bytes)};
    Row::for_each_unit(lane_, [&](int byte) {
      if (byte >= owned.begin && byte + Row::unit <= owned.end) {
        *reinterpret_cast<Unit*>(to + byte) = *reinterpret_cast<const Unit*>(from + byte);
      } else if (F == Form::careful) {
#pragma unroll 1
        for (int at = std::max(byte, owned.begin); at < std::min(byte + Row::unit, owned.end); at += sizeof(Word))
          *reinterpret_cast<Word*>(to + at) = *reinterpret_cast<const Word*>(from + at);
      }
    });
  }

  /// `offset` is that of a row of a RowExchange, in the current bank.
  template <class Word>
  __device__ __forceinline__ void publish(int offset, const Word (&row)[Width]) const {
    Lane<Word, Width> cells;
#pragma unroll
    for (int cell = 0; cell < Width; ++cell) cells.at[cell] = row[cell];
    reinterpret_cast<Lane<Word, Width>*>(shared_ + offset)[threadIdx.x] = cells;
  }
  /// A row published by the warp `warps` away. Beyond the ends of the block, the nearest warp's is returned.
  template <class Cells>
  [[nodiscard]] __device__ __forceinline__ Cells from_warp(int warps, int offset) const {
    return reinterpret_cast<const Cells*>(shared_ + offset)[std::clamp(warp_ + warps, 0, Warps - 1) * Lanes + lane_];
  }

  /// Writes the warp's share of one turn of a reduction.
  __device__ __forceinline__ void finish(const NodeArgs& node, int turn, int reduction, int reductions, ReduceOp op,
                                         const Tally& tally) const {
    Partial share = tally.partial(op);
#pragma unroll
    for (int lanes = Lanes / 2; lanes > 0; lanes /= 2) {
      share =
          combine(op, share, {shuffle_down(share.value, lanes, Lanes), shuffle_down(share.magnitude, lanes, Lanes)});
    }
    const int row = (turn - args_.skipped_turns) * reductions + reduction;
    if (lane_ == 0 && turn >= args_.skipped_turns)
      static_cast<Partial*>(node.values)[row * node.items + blockIdx.x * Warps + warp_] = share;
  }

 private:
  /// A warp's row of a staged field. It starts at a multiple of four cells.
  template <class Cells>
  struct StagedRow {
    static constexpr std::ptrdiff_t cell_bytes = sizeof(Cells) / Width;
    static constexpr int unit = vector_bytes(4 * cell_bytes);
    static constexpr int bytes = Lanes * sizeof(Cells);

    template <class Body>
    __device__ __forceinline__ static void for_each_unit(int lane, Body body) {
#pragma unroll
      for (int first = 0; first < bytes; first += Lanes * unit) {
        if (first + Lanes * unit <= bytes || first + lane * unit < bytes) body(first + lane * unit);
      }
    }
  };

  /// The threads' units are interleaved, which avoids bank conflicts.
  template <int Unit>
  [[nodiscard]] __device__ __forceinline__ std::byte* own_unit(int buffer, int byte) const {
    return shared_ + buffer + byte * Warps * Lanes + threadIdx.x * Unit;
  }

  template <int Axis>
  YOKE_FUNCTION static constexpr bool has(unsigned axes) {
    return (axes >> Axis & 1) != 0;
  }

  /// One wrap is enough, because a rim is never wider than the period and nothing beyond the rim is used.
  template <class Integer>
  YOKE_FUNCTION static Integer wrapped(Integer index, Integer period) {
    return index < 0 ? index + period : index >= period ? index - period : index;
  }

  template <int Axis>
  [[nodiscard]] __device__ __forceinline__ int periodic(int index) const {
    return has<Axis>(Periodic) ? wrapped(index, args_.size[Axis]) : index;
  }

  /// The offset of a run of `count` cells among the stored ones. A run outside them is clamped, so that the address is
  /// always valid.
  template <int Axis>
  [[nodiscard]] __device__ __forceinline__ int stored(int index, int count = 1) const {
    const Range range = args_.stored[Axis];
    return std::clamp(has<Axis>(Wrapping) ? periodic<Axis>(index) : index, range.begin, range.end - count) -
           range.begin;
  }

  template <Form F>
  [[nodiscard]] __device__ __forceinline__ std::ptrdiff_t slice_offset(int slice) const {
    return (F == Form::careful ? stored<0>(slice) : slice - args_.stored[0].begin) * args_.slice_stride;
  }

  /// The slice's address is the same for all threads, which leaves one multiply-add for each row.
  template <Form F, class Byte>
  [[nodiscard]] __device__ __forceinline__ Byte* address(Byte* field, int slice, int row, int cell_bytes) const {
    return field + slice_offset<F>(slice) * cell_bytes + std::size_t{row_offsets_[row] + x_offset_} * cell_bytes;
  }

  YOKE_FUNCTION static bool is_near(int index, Range owned, Range rim) {
    return Range{owned.begin + rim.begin, owned.end + rim.end - 1}.contains(index);
  }
  [[nodiscard]] __device__ __forceinline__ bool is_near_owned(int row, int cell, Range rows, Range cells) const {
    return is_near(first_row_ + row, tile_.owned[1], rows) && is_near(first_cell_ + cell, tile_.owned[2], cells);
  }

  template <class Test>
  __device__ __forceinline__ static unsigned cells_where(Test test) {
    unsigned cells = 0;
#pragma unroll
    for (int bit = 0; bit < Rows * Width; ++bit) cells |= test(bit / Width, bit % Width) ? 1U << bit : 0;
    return cells;
  }

  const PipelineArgs& args_;
  GpuTile tile_;
  std::byte* shared_;
  int lane_;
  int warp_;
  int first_cell_;  ///< not wrapped, and neither is `first_row_`
  int first_row_;
  int x_;
  unsigned x_offset_;
  int y_[Rows];
  unsigned row_offsets_[Rows];
  unsigned owned_;
};

}  // namespace yoke::detail
