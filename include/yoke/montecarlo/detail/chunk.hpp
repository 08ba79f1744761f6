#pragma once

// Runs the paths of one chunk, on any back end. The paths are laid out in rows, and each lane takes one quad (four
// consecutive paths) of each row. On a GPU, each thread is one lane. On a CPU, one thread runs all the lanes, and the
// loops over lanes are the ones that vectorise.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <utility>

#include <yoke/montecarlo/detail/launch.hpp>
#include <yoke/montecarlo/detail/moments.hpp>
#include <yoke/montecarlo/random.hpp>

namespace yoke::detail {

template <class Path>
concept SteppedPath = requires(const Path& path) { path.start(); };

template <std::floating_point Real>
YOKE_FUNCTION std::array<Real, 1> as_values(Real value) {
  return {value};
}

template <std::floating_point Real, std::size_t N>
YOKE_FUNCTION std::array<Real, N> as_values(const std::array<Real, N>& values) {
  return values;
}

template <class Path>
struct PathResult : std::invoke_result<const Path&, Random&> {};

template <SteppedPath Path>
struct PathResult<Path>
    : std::type_identity<decltype(std::declval<const Path&>().finish(std::declval<const Path&>().start()))> {};

template <class Path>
using PathValues = decltype(as_values(std::declval<typename PathResult<Path>::type>()));

template <class Path>
inline constexpr int path_values = std::tuple_size_v<PathValues<Path>>;

/// `Width` neighbouring lanes of a chunk.
template <class Path, int Width>
class Lanes {
 public:
  static constexpr int values = path_values<Path>;
  static constexpr int record = moments_size(values);

  /// Runs these lanes of a launch's chunk, and writes each one's moments to its place in `records`.
  static YOKE_FUNCTION void run(const PathLaunch& launch, int chunk, int first_lane, double* records) {
    const NodeRange& range = launch.range;
    const int item = launch.first_item + (chunk >> range.level) * launch.item_stride;
    const int chunks_before = (item % range.nodes << range.level) + (chunk & ((1 << range.level) - 1));
    const std::int64_t first = range.first_path + std::int64_t{chunks_before} * chunk_paths;
    const Path path = static_cast<const Path*>(launch.problems)[item / range.nodes];

    Lanes lanes;
    Quad quad{static_cast<std::uint32_t>(first >> 2) + first_lane, static_cast<std::uint32_t>(first >> 34)};
    const int paths = static_cast<int>(std::min(range.end_path - first, std::int64_t{chunk_paths}));
    const int last_row = (paths - 1) / row_paths;
    for (int row = 0;; ++row, quad.low += chunk_lanes) {
      lanes.evaluate(path, launch.seed, quad);
      if (row == 0) lanes.take_shifts();
      if (row == last_row) break;
      for (int lane = 0; lane < Width; ++lane) lanes.add(lane, 4);
    }
    for (int lane = 0; lane < Width; ++lane) {  // only the last row may be short
      const int members = std::clamp(paths - last_row * row_paths - 4 * (first_lane + lane), 0, 4);
      lanes.add(lane, members);
      lanes.write(lane, 4 * last_row + members, records + (first_lane + lane) * record);
    }
  }

 private:
  using Real = PathValues<Path>::value_type;

  YOKE_FUNCTION void evaluate(const Path& path, std::uint64_t seed, Quad first) {
    if constexpr (SteppedPath<Path>) {
      decltype(path.start()) states[4][Width];
      for (auto& member : states) {
        for (auto& state : member) state = path.start();
      }
      for (int step = 0; step < path.steps; ++step) {
        for (int lane = 0; lane < Width; ++lane) {
          YOKE_UNROLL
          for (int member = 0; member < 4; ++member) {
            Random random(seed, {first.low + lane, first.high}, member, step);
            path.step(states[member][lane], random);
          }
        }
      }
      for (int member = 0; member < 4; ++member) {
        for (int lane = 0; lane < Width; ++lane) keep(member, lane, as_values(path.finish(states[member][lane])));
      }
    } else {
      for (int lane = 0; lane < Width; ++lane) {
        YOKE_UNROLL
        for (int member = 0; member < 4; ++member) {
          Random random(seed, {first.low + lane, first.high}, member, 0);
          keep(member, lane, as_values(path(random)));
        }
      }
    }
  }

  YOKE_FUNCTION void keep(int member, int lane, const PathValues<Path>& result) {
    YOKE_UNROLL
    for (int i = 0; i < values; ++i) row_[i][member][lane] = result[i];
  }

  /// A lane sums deviations from its first path, so that a large mean does not swamp the variance.
  YOKE_FUNCTION void take_shifts() {
    for (int i = 0; i < values; ++i) {
      for (int lane = 0; lane < Width; ++lane) shifts_[i][lane] = row_[i][0][lane];
    }
  }

  YOKE_FUNCTION void add(int lane, int members) {
    YOKE_UNROLL
    for (int member = 0; member < 4; ++member) {
      if (member >= members) break;
      Real deviations[values];
      YOKE_UNROLL
      for (int i = 0; i < values; ++i) {
        deviations[i] = row_[i][member][lane] - shifts_[i][lane];
        sums_[i][lane] += deviations[i];
        YOKE_UNROLL
        for (int j = 0; j <= i; ++j) {
          Real& product = products_[pair_index(i, j)][lane];
          product = std::fma(deviations[i], deviations[j], product);
        }
      }
    }
  }

  YOKE_FUNCTION void write(int lane, int count, double* moments) const {
    moments[0] = count;
    for (int i = 0; i < values; ++i) {
      const double offset = sums_[i][lane] / static_cast<double>(std::max(count, 1));
      moments[1 + i] = shifts_[i][lane] + offset;
      for (int j = 0; j <= i; ++j) {
        const int pair = pair_index(i, j);
        moments[1 + values + pair] = std::fma(-offset, double{sums_[j][lane]}, double{products_[pair][lane]});
      }
    }
  }

  Real row_[values][4][Width];
  Real shifts_[values][Width] = {};
  Real sums_[values][Width] = {};
  Real products_[pair_count(values)][Width] = {};
};

/// Runs a chunk in one block of a GPU. `records` is shared memory with room for each lane's moments, and `barrier()`
/// waits for all lanes.
template <class Path, class Barrier>
YOKE_FUNCTION void run_chunk_in_block(const PathLaunch& launch, int chunk, int lane, double* records, Barrier barrier) {
  using Lane = Lanes<Path, 1>;
  Lane::run(launch, chunk, lane, records);
  double* mine = records + lane * Lane::record;
  for (int half = chunk_lanes / 2; half > 0; half /= 2) {
    barrier();
    if (lane < half) merge_moments(mine, mine + half * Lane::record, Lane::values);
  }
  if (lane != 0) return;
  for (int i = 0; i < Lane::record; ++i) launch.chunk_moments[chunk * Lane::record + i] = mine[i];
}

}  // namespace yoke::detail
