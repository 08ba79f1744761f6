#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "backends/gpu/cuda/cuda_gpu.hpp"

namespace yoke::gpu {
namespace {

constexpr unsigned finest_group = 2;  // multiprocessors come in pairs

/// Splits the multiprocessors into groups of `group_size`. Ignoring co-scheduling allows groups of fewer than eight, at
/// the price of large thread block clusters.
std::vector<CUdevResource> cut(const CudaGpu& gpu, const CUdevResource& whole, unsigned group_size) {
  unsigned count = whole.sm.smCount / group_size;
  std::vector<CUdevResource> groups(count);
  gpu.check(gpu.driver().split_resource(groups.data(), &count, &whole, nullptr,
                                        CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, group_size),
            "cuDevSmResourceSplitByCount");
  groups.resize(count);
  return groups;
}

Partition join(const std::shared_ptr<CudaGpu>& gpu, std::span<CUdevResource> groups) {
  const Driver& driver = gpu->driver();
  CUdevResourceDesc description = nullptr;
  gpu->check(driver.describe_resources(&description, groups.data(), static_cast<unsigned>(groups.size())),
             "cuDevResourceGenerateDesc");
  const auto destroy = driver.destroy_green_context.get();
  CUgreenCtx context = nullptr;
  gpu->check(driver.create_green_context(&context, description, gpu->handle(), CU_GREEN_CTX_DEFAULT_STREAM),
             "cuGreenCtxCreate");
  const std::shared_ptr<CUgreenCtx_st> owner(context, [gpu, destroy](CUgreenCtx done) {
    clean_up(*gpu, [&] { gpu->check(destroy(done), "cuGreenCtxDestroy"); });
  });
  Partition partition{.create_stream = [gpu, owner](int priority) {
    CUstream stream = nullptr;
    gpu->check(gpu->driver().create_green_stream(&stream, owner.get(), CU_STREAM_NON_BLOCKING, priority),
               "cuGreenCtxStreamCreate");
    return stream;
  }};
  for (const CUdevResource& group : groups) partition.multiprocessors += static_cast<int>(group.sm.smCount);
  return partition;
}

std::vector<Partition> deal(const std::shared_ptr<CudaGpu>& gpu, std::vector<CUdevResource> groups, std::size_t count) {
  if (groups.size() < count) {
    throw InputError(fmt::format("{} splits into at most {} parts, not {}", gpu->label(), groups.size(), count));
  }
  std::vector<Partition> partitions;
  for (std::span rest(groups); partitions.size() < count;) {
    const std::size_t share = groups.size() / count + (partitions.size() < groups.size() % count ? 1 : 0);
    partitions.push_back(join(gpu, rest.first(share)));
    rest = rest.subspan(share);
  }
  return partitions;
}

}  // namespace

std::vector<Partition> CudaGpu::split(int count) {
  const auto gpu = std::static_pointer_cast<CudaGpu>(shared_from_this());
  std::ignore = gpu->driver().create_green_stream.get();  // fails early: it is the newest call that a partition needs
  const Current current(*gpu);
  CUdevResource whole{};
  gpu->check(gpu->driver().get_resource(gpu->handle(), &whole, CU_DEV_RESOURCE_TYPE_SM), "cuDeviceGetDevResource");
  const auto parts = static_cast<unsigned>(count);
  try {
    return deal(gpu, cut(*gpu, whole, finest_group), parts);
  } catch (const DeviceError& refusal) {
    notice(fmt::format("{}; so its parts are made equal, and any multiprocessors left over idle", refusal.what()));
    const unsigned equal_share = whole.sm.smCount / parts / finest_group * finest_group;
    return deal(gpu, cut(*gpu, whole, std::max(equal_share, finest_group)), parts);
  }
}

}  // namespace yoke::gpu
