#include <cstdlib>

#include <fmt/format.h>

#include <yoke/core/error.hpp>

#include "backends/gpu/gpu.hpp"

namespace yoke::gpu {

void fail(api::Status status, std::string_view device, std::string_view action) {
  api::clear_error();
  throw DeviceError(fmt::format("{}: {} failed: {} ({} error {})", device, action, api::describe(status),
                                api::runtime_name, static_cast<int>(status)));
}

int count_gpus(std::string_view maker, std::initializer_list<const char*> masks) {
  int count = 0;
  const api::Status status = api::count_devices(&count);
  if (status == api::success && count > 0) return count;
  api::clear_error();
  if (status == api::no_driver)
    throw Unavailable(fmt::format("no {} driver for this build's {} is installed", maker, api::runtime_name));
  if (status != api::success && status != api::no_device)
    throw Unavailable(fmt::format("the {} driver did not start: {}", maker, api::describe(status)));
  std::vector<std::string> settings;
  for (const char* mask : masks) {
    if (const char* value = std::getenv(mask)) settings.push_back(fmt::format("{}=\"{}\"", mask, value));
  }
  throw Unavailable(settings.empty() ? fmt::format("the {} driver sees no GPU", maker)
                                     : fmt::format("no GPU is visible with {}", fmt::join(settings, " and ")));
}

Gpu::Gpu(const Kernels& kernels, int ordinal)
    : kernels_(kernels), ordinal_(ordinal), label_(YOKE_GPU_PREFIX ":" + std::to_string(ordinal)) {}

bool Gpu::is_ready(api::Status status, std::string_view action) const {
  if (status != api::not_ready) {
    check(status, action);
  } else if (api::last_error() == api::not_ready) {
    api::clear_error();
  }
  return status == api::success;
}

int Gpu::attribute(api::Attribute name) const {
  int value = 0;
  call(api::get_attribute, &value, name, ordinal_);
  return value;
}

void Gpu::load_own_kernels() const {
  for (const void* kernel : {kernels_.copy_few_boxes, kernels_.copy_many_boxes}) {
    api::KernelAttributes attributes{};
    check(api::get_kernel_attributes(&attributes, kernel),
          fmt::format("loading yoke's kernels, built for CMAKE_{}_ARCHITECTURES,", api::runtime_name));
  }
}

void Gpu::note_free(api::Stream stream, std::weak_ptr<std::remove_pointer_t<api::Pool>> pool) {
  api::CaptureStatus capture{};
  call(api::get_capture_status, stream, &capture);
  if (capture != api::not_capturing) return;
  const std::scoped_lock lock(frees_mutex_);
  api::Event event = nullptr;
  call(api::create_event, &event, api::untimed_event);
  pending_frees_.push_back({event, std::move(pool)});
  call(api::record_event, event, stream);
}

void Gpu::settle_frees(Seconds patience) {
  const Deadline deadline(patience);
  do {
    const std::scoped_lock lock(frees_mutex_);
    for (std::size_t index = pending_frees_.size(); index-- > 0;) {
      api::Event event = pending_frees_[index].done;
      if (!is_ready(api::query_event(event), api::query_event.name)) continue;
      // A pool counts memory as freed once the host has synchronised with the free, and a query does not do that.
      call(api::sync_event, event);
      if (const auto pool = pending_frees_[index].pool.lock()) call(api::trim_pool, pool.get(), 0);
      pending_frees_.erase(pending_frees_.begin() + static_cast<std::ptrdiff_t>(index));
      call(api::destroy_event, event);
    }
    if (pending_frees_.empty()) return;
  } while (patience > Seconds::zero() && deadline.pause());
}

void Gpu::forget_frees() noexcept {
  for (const PendingFree& pending : pending_frees_) clean_up(*this, api::destroy_event, pending.done);
}

}  // namespace yoke::gpu
