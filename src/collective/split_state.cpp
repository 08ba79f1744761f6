#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include <yoke/collective/detail/split_state.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>

#include "collective/overlap.hpp"
#include "runtime/backend.hpp"

namespace yoke::detail {
namespace {

/// Growing makes the host wait, so it is done seldom.
constexpr std::size_t least_tile_bytes = std::size_t{1} << 20;

/// Several for each block or thread that runs at once, so that those that finish early can even out the work.
std::size_t most_ranges(const Device& device) {
  return device.info().runs_host_code ? 4 * device.info().processors : 1024;
}

void check_arrays(const Device& device, std::span<const MemoryAccess> arrays) {
  for (const MemoryAccess& array : arrays) {
    if (array.data == nullptr) throw InputError("an array of a multisplit is a null pointer");
    check_kernel_reaches(device, array.data);
    for (const MemoryAccess& other : arrays) {
      if (&other == &array || !array.writes) continue;
      if (overlap(array.data, array.extent.bytes(), other.data, other.extent.bytes())) {
        throw InputError("a multisplit cannot work in place, but an output overlaps another of its arrays");
      }
    }
  }
}

}  // namespace

SplitState::SplitState(const Device& device)
    : device_(device),
      tallies_(device, (most_ranges(device) + 1) * max_split_ways * sizeof(std::size_t)),
      tile_starts_(device, device.info().runs_warp_kernels ? least_tile_bytes : 0),
      report_(device, sizeof(SplitReport), MemoryKind::pinned),
      counted_(device),
      done_(device) {}

SplitState& SplitState::operator=(SplitState&& other) noexcept {
  std::swap(device_, other.device_);
  std::swap(tallies_, other.tallies_);
  std::swap(tile_starts_, other.tile_starts_);
  std::swap(report_, other.report_);
  std::swap(counted_, other.counted_);
  std::swap(done_, other.done_);
  std::swap(ways_, other.ways_);
  return *this;
}

SplitState::~SplitState() {
  if (tallies_.size_bytes() > 0) report_failure_of([this] { done_.sync(); });
}

void SplitState::require_not_moved_from() const {
  if (tallies_.size_bytes() == 0) throw InputError("this MultisplitScratch was moved from");
}

SplitLayout SplitState::begin(const Stream& stream, std::size_t count, int ways, std::size_t tile,
                              std::span<const MemoryAccess> arrays) {
  require_not_moved_from();
  if (ways < 1 || ways > max_split_ways) {
    throw InputError(fmt::format("a multisplit has 1 to {} ways, not {}", max_split_ways, ways));
  }
  if (stream.device() != device_) {
    throw InputError(
        fmt::format("a multisplit on {} cannot use the scratch of {}", stream.device().label(), device_.label()));
  }
  if (count > 0) check_arrays(device_, arrays);
  const bool moves_by_tile = device_.info().runs_warp_kernels;
  const std::size_t tile_bytes = moves_by_tile ? ceil_div(count, tile) * ways * sizeof(unsigned) : 0;
  if (tile_bytes > tile_starts_.size_bytes()) {
    done_.sync();
    tile_starts_ = Buffer(device_, std::bit_ceil(tile_bytes));  // if this throws, smaller splits still have the old
  }
  stream.wait(done_);
  ways_ = ways;
  const std::size_t range_size = round_up(std::max<std::size_t>(ceil_div(count, most_ranges(device_)), 1), tile);
  return {.ways = static_cast<unsigned>(ways),
          .ranges = static_cast<unsigned>(ceil_div(count, range_size)),
          .range_size = range_size,
          .tallies = tallies_.data<std::size_t>() + max_split_ways,
          .totals = tallies_.data<std::size_t>(),
          .report = report_.data<SplitReport>(),
          .tile_starts = tile_starts_.data<unsigned>()};
}

void SplitState::sum_on_host(const Stream& stream, const SplitLayout& layout) const {
  const auto sum_all = [layout](std::int64_t /*task*/) {
    for (unsigned way = 0; way < layout.ways; ++way) layout.sum_ranges(way);
  };
  launch(stream, {"multisplit: sum", 1, sum_all, {tallies(), MemoryAccess::write(layout.report, 1)}});
}

MemoryAccess SplitState::tallies() const { return MemoryAccess::write(tallies_.data(), tallies_.size_bytes()); }

std::vector<std::size_t> SplitState::counts() const {
  require_not_moved_from();
  if (ways_ == 0) return {};
  counted_.sync();
  const SplitReport& report = *report_.data<SplitReport>();
  if (report.strays[ways_ - 1] != 0) {
    throw InputError(
        fmt::format("the functor of a multisplit on {} returned a way outside 0 to {}", device_.label(), ways_ - 1));
  }
  return {report.counts, report.counts + ways_};
}

}  // namespace yoke::detail
