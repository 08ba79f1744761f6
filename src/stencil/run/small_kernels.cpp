#include <yoke/runtime/detail/loops.hpp>

#include "stencil/run/small_kernels.hpp"

#ifdef YOKE_GPU_COMPILER
#include <yoke/core/detail/warp.cuh>
#endif

namespace yoke::detail {
namespace {

using Kind = SideRule::Kind;

/// An item is one cell on a GPU, and a whole row of a box on a CPU.
struct FillSides {
  SideFill fill;
  bool by_rows;

  [[nodiscard]] YOKE_FUNCTION std::int64_t items_in(const Box<3>& box) const {
    return box.extent(0) * box.extent(1) * (by_rows ? std::min<std::int64_t>(box.extent(2), 1) : box.extent(2));
  }

  YOKE_FUNCTION void operator()(std::int64_t item) const {
    Box<3> box = fill.boxes[0];
    YOKE_UNROLL
    for (int next = 1; next < SideFill::most_boxes; ++next) {
      if (item < items_in(box)) break;
      item -= items_in(box);
      box = fill.boxes[next];
    }
    const std::int64_t row_items = by_rows ? 1 : box.extent(2);
    const std::int64_t row = item / row_items;
    const Index<3> first = box.begin + Index<3>{row / box.extent(1), row % box.extent(1), item - row * row_items};
    fill_row(first, by_rows ? box.extent(2) : 1);
  }

  YOKE_FUNCTION void fill_row(const Index<3>& first, std::int64_t count) const {
    const bool floating = fill.number.kind == ElementType::Kind::floating;
    switch (fill.number.size) {
      case 8:
        return floating ? fill_run<double>(first, count) : fill_run<std::uint64_t>(first, count);
      case 4:
        return floating ? fill_run<float>(first, count) : fill_run<std::uint32_t>(first, count);
      case 2:
        return fill_run<std::uint16_t>(first, count);
      default:
        return fill_run<std::uint8_t>(first, count);
    }
  }

  /// Where an index's value comes from along one axis.
  struct Source {
    std::int64_t index;
    Kind rule;
    int side;  ///< among the six
  };

  [[nodiscard]] YOKE_FUNCTION static Source source_of(const SideFill::Axis& axis, int number, std::int64_t index) {
    const bool high = index >= axis.size;
    const Kind rule = high ? axis.high : index < 0 ? axis.low : Kind::none;
    if (rule <= Kind::wrap) return {index, Kind::none, 0};
    if (rule == Kind::mirror || rule == Kind::odd_mirror)
      index = high ? 2 * axis.size - 1 - axis.on_faces - index : axis.on_faces - 1 - index;
    return {std::clamp<std::int64_t>(index, 0, axis.size - 1), rule, 2 * number + (high ? 1 : 0)};
  }

  template <class Number>
  YOKE_FUNCTION void fill_run(const Index<3>& first, std::int64_t count) const {
    auto* const field = reinterpret_cast<Number*>(fill.origin);
    const auto* const values = reinterpret_cast<const Number*>(fill.values);
    const Source z = source_of(fill.axes[0], 0, first[0]);
    const Source y = source_of(fill.axes[1], 1, first[1]);
    Number* const to = field + (first[0] * fill.stride_z + first[1] * fill.stride_y) * fill.numbers;
    const Number* const from = field + (z.index * fill.stride_z + y.index * fill.stride_y) * fill.numbers;
    for (std::int64_t index = first[2]; index < first[2] + count; ++index) {
      const Source x = source_of(fill.axes[2], 2, index);
      for (int k = 0; k < fill.numbers; ++k) {
        const auto ruled = [&](const Source& source, Number inner) {
          if (source.rule == Kind::fixed) return values[source.side * fill.numbers + k];
          if (source.rule != Kind::odd_mirror) return inner;
          return static_cast<Number>(values[source.side * fill.numbers + k] - inner);
        };
        to[index * fill.numbers + k] = ruled(x, ruled(y, ruled(z, from[x.index * fill.numbers + k])));
      }
    }
  }
};

struct CopyUnless {
  BoxCopy box;
  const int* skip;

  YOKE_FUNCTION void operator()(std::int64_t item) const {
    if (*skip != 0) return;
    const std::size_t line = item / box.extent.row_bytes;
    const std::size_t plane = line / box.extent.rows;
    const std::size_t row = line - plane * box.extent.rows;
    const std::size_t byte = item - line * box.extent.row_bytes;
    static_cast<std::byte*>(box.to)[plane * box.to_pitch.plane + row * box.to_pitch.row + byte] =
        static_cast<const std::byte*>(box.from)[plane * box.from_pitch.plane + row * box.from_pitch.row + byte];
  }
};

struct RunScalars {
  ScalarPassArgs args;

  YOKE_FUNCTION void operator()(std::int64_t /*only*/) const {
    const int count = op_count();
    for (int position = 0; position < count; ++position) run(op_at(position));
    close_turn();
  }

  [[nodiscard]] YOKE_FUNCTION bool is_skipped() const { return args.skip != nullptr && *args.skip != 0; }
  [[nodiscard]] YOKE_FUNCTION int op_count() const { return is_skipped() ? 0 : args.code_size + args.test_size; }
  [[nodiscard]] YOKE_FUNCTION ScalarOp op_at(int position) const {
    return position < args.code_size ? args.code[position] : args.test[position - args.code_size];
  }

  YOKE_FUNCTION void close_turn() const {
    LoopFlags* const flags = args.closed;
    if (flags == nullptr) return;
    flags->earlier_outcome = flags->outcome;
    if (is_skipped()) return;
    const double result = args.test_size > 0 ? args.registers[args.test[args.test_size - 1].target] : 0;
    if (result != 0) flags->outcome = result == 1 ? LoopFlags::passed : LoopFlags::undecided;
    for (int number = 0; args.log != nullptr && number < args.register_count; ++number)
      args.log[flags->turns * args.register_count + number] = args.registers[number];
    ++flags->turns;
  }

  YOKE_FUNCTION void run(const ScalarOp op) const {
    const double* const registers = args.registers;
    store(op,
          op.operation == Operation::total ? total(op) : apply(op, registers[op.a], registers[op.b], registers[op.c]));
  }

  YOKE_FUNCTION void store(const ScalarOp& op, double result) const {
    double* const registers = args.registers;
    const IntegerError integer_error =
        op.integer ? integer_error_of(op, result, registers[op.b], registers[op.c]) : IntegerError::none;
    if (integer_error == IntegerError::none) {
      registers[op.target] = result;
    } else if (*args.integer_error == 0) {
      // Stages keep running until the host notices, so the target keeps its old value, which fits its type.
      *args.integer_error = static_cast<int>(integer_error);
    }
  }

  [[nodiscard]] YOKE_FUNCTION double total(const ScalarOp& op) const {
    LongAccumulator& mine = args.accumulators[args.device * args.reductions + op.a];
    for (int other = 0; other < args.devices; ++other) {
      if (other != args.device) mine.merge(op.reduce, args.accumulators[other * args.reductions + op.a]);
    }
    const double value = mine.value(op.reduce);
    mine = {};
    return value;
  }
};

#ifdef YOKE_GPU_COMPILER
constexpr unsigned staging_threads = 256;
constexpr std::size_t most_staged_bytes = 48 << 10;

/// `RunScalars::total` for a sum, with the limbs shared among a warp's lanes. One thread would take a microsecond over
/// them, while the whole GPU waits.
__device__ double total_by_warp(const ScalarPassArgs& args, int reduction) {
  constexpr int digit_limbs = LongAccumulator::digit_limbs;
  const auto lane = static_cast<int>(threadIdx.x);
  LongAccumulator& mine = args.accumulators[args.device * args.reductions + reduction];
  int first = digit_limbs;
  int end = 0;
  for (int limb = lane; limb < LongAccumulator::limb_count; limb += warp_lanes) {
    std::int64_t sum = 0;
#pragma unroll 1
    for (int device = 0; device < args.devices; ++device)
      sum += args.accumulators[device * args.reductions + reduction].limbs[limb];
    mine.limbs[limb] = sum;
    if (sum == 0 || limb >= digit_limbs) continue;
    first = min(first, limb);
    end = limb + 1;
  }
  sync_lanes();
  const double value =
      mine.rounded(digit_limbs - static_cast<int>(warp_max(digit_limbs - first)), static_cast<int>(warp_max(end)) - 1);
  sync_lanes();
  for (int limb = lane; limb < LongAccumulator::limb_count; limb += warp_lanes) mine.limbs[limb] = 0;
  return value;
}

/// Runs the code one wave at a time, with one op for each lane.
__device__ void run_in_waves(const RunScalars& scalars) {
  const auto lane = static_cast<int>(threadIdx.x);
  for (int first = 0, count = scalars.op_count(); first < count;) {
    const ScalarOp op = first + lane < count ? scalars.op_at(first + lane) : ScalarOp{};
    const unsigned later_waves = ballot(lane > 0 && !op.joins_wave);
    const int size = later_waves != 0 ? __ffs(static_cast<int>(later_waves)) - 1 : warp_lanes;
    const bool takes_sum = lane < size && op.operation == Operation::total && adds(op.reduce);
    for (unsigned takers = ballot(takes_sum); takers != 0; takers &= takers - 1) {
      const int taker = __ffs(static_cast<int>(takers)) - 1;
      const double sum = total_by_warp(scalars.args, shuffle(op.a, taker));
      if (lane == taker) scalars.store(op, sum);
    }
    if (lane < size && !takes_sum) scalars.run(op);
    sync_lanes();
    first += size;
  }
  sync_lanes();
  if (lane == 0) scalars.close_turn();
}

/// Scalar code is a chain of dependent loads, each of which would pay the latency of global memory. So the block copies
/// all the state to shared memory at once, runs the code there, and writes the state back.
__global__ void run_staged_scalars(ScalarPassArgs args) {
  extern __shared__ std::int64_t staged[];
  auto* const state = reinterpret_cast<std::int64_t*>(args.state.data());
  auto* const limbs = reinterpret_cast<std::int64_t*>(args.accumulators);
  const auto state_words = static_cast<int>(args.state.size() / sizeof *state);
  const int share_words = args.reductions * LongAccumulator::limb_count;
  const int words = state_words + args.devices * share_words;
  const auto word_at = [&](int word) { return word < state_words ? state + word : limbs + (word - state_words); };
  for (auto word = static_cast<int>(threadIdx.x); word < words; word += staging_threads) staged[word] = *word_at(word);
  __syncthreads();
  if (threadIdx.x < warp_lanes) {
    const auto restage = [&]<class T>(T*& pointer) {
      const std::ptrdiff_t offset = reinterpret_cast<const std::byte*>(pointer) - args.state.data();
      if (pointer != nullptr) pointer = reinterpret_cast<T*>(reinterpret_cast<std::byte*>(staged) + offset);
    };
    restage(args.registers), restage(args.code), restage(args.integer_error);
    restage(args.skip), restage(args.closed), restage(args.test);
    args.accumulators = reinterpret_cast<LongAccumulator*>(staged + state_words);
    run_in_waves({args});
  }
  __syncthreads();
  for (auto word = static_cast<int>(threadIdx.x); word < words; word += staging_threads) {
    if (word < state_words || (word - state_words) / share_words == args.device) *word_at(word) = staged[word];
  }
}
#endif

}  // namespace

void fill_sides(const Stream& stream, const SideFill& fill, std::vector<MemoryAccess> accesses) {
  const FillSides body{fill, stream.device().info().runs_host_code};
  std::int64_t items = 0;
  for (const Box<3>& box : fill.boxes) items += body.items_in(box);
  launch_for(stream, items, body, std::move(accesses));
}

void fill_sides_here(const SideFill& fill) {
  const FillSides body{fill, true};
  for (const Box<3>& box : fill.boxes) {
    for (Index<3> row = box.begin; row[0] < box.end[0]; ++row[0]) {
      for (row[1] = box.begin[1]; row[1] < box.end[1]; ++row[1]) body.fill_row(row, box.extent(2));
    }
  }
}

void copy_unless(const Stream& stream, const BoxCopy& box, const int* skip) {
  launch_for(stream, static_cast<std::int64_t>(box.extent.bytes()), CopyUnless{box, skip},
             {MemoryAccess::read(skip, 1),
              {box.from, box.from_pitch, box.extent, false},
              {box.to, box.to_pitch, box.extent, true}});
}

void run_scalars(const Stream& stream, const ScalarPassArgs& args, std::vector<MemoryAccess> accesses) {
#ifdef YOKE_GPU_COMPILER
  const std::size_t bytes = args.state.size() + sizeof(LongAccumulator) * args.devices * args.reductions;
  if (stream.device().info().runs_warp_kernels && bytes <= most_staged_bytes) {
    std::array<void*, 1> arguments{const_cast<ScalarPassArgs*>(&args)};
    return launch(stream, {reinterpret_cast<const void*>(run_staged_scalars), {staging_threads, 1, 1}, bytes},
                  {1, 1, 1}, arguments);
  }
#endif
  launch_for(stream, 1, RunScalars{args}, std::move(accesses));
}

}  // namespace yoke::detail
