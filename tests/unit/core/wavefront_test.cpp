// A warp's operations as AMD's GPUs have them, on a wavefront of 64 threads. Each half must act as a warp of its own.

#include <algorithm>
#include <array>
#include <barrier>
#include <bit>
#include <cstdint>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace {

constexpr int wave_lanes = 64;
using Words = std::array<std::uint64_t, wave_lanes>;

/// Lanes that are in another branch offer stale values to a shuffle, and no vote.
struct Wavefront {
  explicit Wavefront(std::uint64_t lanes) : active(lanes), in_step(std::popcount(lanes)) { offered.fill(0xbad); }

  Words gather(int lane, std::uint64_t mine) {
    offered.at(lane) = mine;
    in_step.arrive_and_wait();
    const Words all = offered;
    in_step.arrive_and_wait();
    return all;
  }

  std::uint64_t active;
  std::barrier<> in_step;
  Words offered{};
};

thread_local Wavefront* wave = nullptr;
thread_local int lane = 0;

}  // namespace

// The built-ins, as HIP's documentation defines them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)
inline unsigned __lane_id() { return lane; }

inline std::uint64_t __ballot(bool vote) {
  const Words votes = wave->gather(lane, vote ? 1 : 0);
  std::uint64_t mask = 0;
  for (int each = 0; each < wave_lanes; ++each) mask |= (votes.at(each) & 1) << each;
  return mask & wave->active;
}

template <class T>
T __shfl(T value, int source, int width) {
  const int first = lane / width * width;
  return static_cast<T>(wave->gather(lane, value).at(source >= 0 && source < width ? first + source : lane));
}

#define __shfl_up(value, distance, width) __shfl(value, ::lane % (width) - static_cast<int>(distance), width)
#define __shfl_down(value, distance, width) __shfl(value, ::lane % (width) + static_cast<int>(distance), width)
#define __shfl_xor(value, bits, width) __shfl(value, (::lane % (width)) ^ (bits), width)
#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_wave_barrier()
#define __device__
#define __forceinline__ inline
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)
#define YOKE_AMD

#include <yoke/core/detail/warp.cuh>

namespace yoke::detail {
namespace {

/// Calls `body(the lane's half of the words, its place in that half, the half's active lanes)` in each active lane.
void on_wavefront(std::uint64_t active, const Words& words, const auto& body) {
  Wavefront wavefront(active);
  std::vector<std::jthread> threads;
  for (int each = 0; each < wave_lanes; ++each) {
    if ((active >> each & 1) == 0) continue;
    threads.emplace_back([&, each] {
      wave = &wavefront;
      lane = each;
      const int first = each / warp_lanes * warp_lanes;
      body(words.data() + first, each - first, static_cast<unsigned>(active >> first));
    });
  }
}

Words random_words(std::mt19937_64& random, std::uint64_t mask) {
  Words words{};
  for (std::uint64_t& word : words) word = random() & mask;
  return words;
}

TEST(Wavefront, WholeWarpsShuffleAndReduceApart) {
  std::mt19937_64 random(1);
  for (const std::uint64_t active : {~0ULL, 0xffffffffULL, ~0xffffffffULL}) {
    on_wavefront(active, random_words(random, 0xffffff), [](const std::uint64_t* half, int me, unsigned /*among*/) {
      EXPECT_EQ(shuffle(half[me], 31 - me), half[31 - me]);
      EXPECT_EQ(shuffle(half[me], 2, 4), half[me / 4 * 4 + 2]);
      EXPECT_EQ(shuffle_up(half[me], 3), half[me >= 3 ? me - 3 : me]);
      EXPECT_EQ(shuffle_down(half[me], 16), half[me < 16 ? me + 16 : me]);
      EXPECT_EQ(shuffle_xor(half[me], 17), half[me ^ 17]);
      EXPECT_EQ(warp_sum(half[me]), std::accumulate(half, half + warp_lanes, std::uint64_t{0}));
      EXPECT_EQ(warp_max(half[me]), *std::max_element(half, half + warp_lanes));
    });
  }
}

TEST(Wavefront, VotesAndMatchesCountOnlyTheWarpsOwnLanes) {
  std::mt19937_64 random(2);
  for (const std::uint64_t active : {~std::uint64_t{0}, random(), random() << 32, random() & 0x5555555555555555}) {
    on_wavefront(active, random_words(random, 0x8000000100000001),
                 [](const std::uint64_t* half, int me, unsigned among) {
                   unsigned odd = 0;
                   unsigned same = 0;
                   for (int other = 0; other < warp_lanes; ++other) {
                     odd |= static_cast<unsigned>(half[other] & 1) << other;
                     same |= (half[other] == half[me] ? 1U : 0U) << other;
                   }
                   EXPECT_EQ(ballot((half[me] & 1) != 0, among), odd & among);
                   const bool in_upper_half = lane != me;
                   EXPECT_EQ(any_lane(in_upper_half, among), in_upper_half);
                   EXPECT_EQ(lanes_with_same(half[me], among), same & among);
                 });
  }
}

}  // namespace
}  // namespace yoke::detail
