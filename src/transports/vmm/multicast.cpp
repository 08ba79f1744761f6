#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/runtime/detail/launch.hpp>

#include "transports/vmm/kernels.hpp"
#include "transports/vmm/multicast.hpp"

namespace yoke::detail {
namespace {

/// The most words that a rank shares in one step.
///
/// The multicast object holds a flag for each rank, and then two sets of slots, which steps use alternately. Two are
/// enough. A rank finishes step s + 1 only once every rank has signalled that step, which each does after it has read
/// the slots of step s. So by the time any rank reuses those slots for step s + 2, nobody is reading them.
constexpr std::size_t step_words = 1024;

}  // namespace

std::string Multicast::obstacle(const Members& members) {
  const Device& device = members.local.front();
  if (!VmmDriver::get().has(device, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED)) {
    return fmt::format(
        "-use_mc_red needs multicast objects, which {} does not support; they need Hopper or later on "
        "an NVSwitch",
        device.label());
  }
  if (!has_multicast_kernel(device))
    return fmt::format("-use_mc_red needs a yoke built for {}; add it to CMAKE_CUDA_ARCHITECTURES", device.info().name);
  if (members.size() == 1 || members.sharing(members.first_local()) > 1) {
    return "-use_mc_red needs two or more ranks, each with a GPU of its own, to make a multicast object";
  }
  return "";
}

Multicast::Multicast(const Members& members, const Sharing& sharing, std::shared_ptr<AlarmWatch> watch)
    : rank_(members.first_local()), ranks_(members.size()), watch_(std::move(watch)), stream_(members.local.front()) {
  const Device& device = members.local.front();
  const VmmDriver& driver = VmmDriver::get();
  const ScopedDevice current(device);
  const std::size_t needed = ranks_ * (1 + (2 * step_words)) * sizeof(double);
  CUmulticastObjectProp properties{.numDevices = static_cast<unsigned>(ranks_), .handleTypes = sharing.type()};
  VmmHandle object;
  std::size_t unit = 0;
  members.group->agree([&] {
    properties.size = mappable_bytes(device, needed, sharing.type());
    driver.check(driver.multicast_granularity(&unit, &properties, CU_MULTICAST_GRANULARITY_MINIMUM), device,
                 "cuMulticastGetGranularity");
    properties.size = round_up(properties.size, unit);
    if (rank_ != 0) return;
    CUmemGenericAllocationHandle handle = 0;
    driver.check(driver.multicast_create(&handle, &properties), device, "cuMulticastCreate");
    object = adopt_handle(device, handle);
  });
  std::vector<int> others(ranks_ - 1);
  std::iota(others.begin(), others.end(), 1);
  if (rank_ == 0) {
    std::ignore = sharing.share(object, others, {});
  } else {
    object = sharing.share(nullptr, {}, {0}).at(0);
  }

  // Binding blocks until every device has been added, so first make sure that adding succeeded on all ranks.
  members.group->agree([&] {
    driver.check(driver.multicast_add_device(*object, driver.native(device)), device, "cuMulticastAddDevice");
  });
  members.group->agree([&] {
    const VmmHandle memory = create_memory(device, properties.size, sharing.type());
    driver.check(driver.multicast_bind(*object, 0, *memory, 0, properties.size, 0), device, "cuMulticastBindMem");
    own_ = map_memory(device, memory, properties.size);
    everyone_ = map_memory(device, object, properties.size, unit);
    host_ = Buffer(device, (1 + ranks_) * step_words * sizeof(double), MemoryKind::pinned);
    fill_bytes(own_.get(), std::byte{0}, needed, stream_);
    stream_.sync();
  });
  check_wiring(members);
}

void Multicast::check_wiring(const Members& members) {
  std::vector<double> wanted(ranks_ * step_words);
  std::iota(wanted.begin(), wanted.end(), 1.0 / 3);
  const std::vector<double> got = all_gather(std::span(wanted).subspan(rank_ * step_words, step_words));
  const auto sender = static_cast<std::size_t>(std::ranges::mismatch(got, wanted).in1 - got.begin()) / step_words;
  members.group->agree([&] {
    if (sender == ranks_) return;
    throw Unavailable(
        fmt::format("-use_mc_red cannot run: a multicast from rank {} to rank {} is corrupt", sender, rank_));
  });
}

std::vector<double> Multicast::all_gather(std::span<const double> mine) {
  auto* const own = reinterpret_cast<std::uint64_t*>(own_.get());
  auto* const everyone = reinterpret_cast<std::uint64_t*>(everyone_.get());
  std::vector<double> all(ranks_ * mine.size());
  for (std::size_t at = 0; at < mine.size(); at += step_words) {
    const std::size_t count = std::min(step_words, mine.size() - at);
    std::ranges::copy(mine.subspan(at, count), host_.data<double>());
    const std::size_t slots = ranks_ * (1 + ((++step_ % 2) * step_words));
    launch_multicast_gather({.mine = host_.data<std::uint64_t>(),
                             .all = host_.data<std::uint64_t>() + step_words,
                             .count = static_cast<unsigned>(count),
                             .rank = static_cast<unsigned>(rank_),
                             .ranks = static_cast<unsigned>(ranks_),
                             .everyone_slots = everyone + slots,
                             .own_slots = own + slots,
                             .everyone_flags = everyone,
                             .own_flags = own,
                             .step = step_,
                             .alarm = watch_->alarm()},
                            stream_);
    stream_.sync();
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
      std::copy_n(host_.data<double>() + step_words + (rank * count), count, &all[(rank * mine.size()) + at]);
    }
  }
  return all;
}

}  // namespace yoke::detail
