#pragma once

#include <memory>

#include "backends/gpu/gpu.hpp"

namespace yoke::gpu {

std::unique_ptr<detail::StreamImpl> make_stream(const Device& device, const Partition& partition,
                                                Stream::Priority priority);
std::unique_ptr<detail::StreamImpl> wrap_stream(const Device& device, api::Stream stream);
std::unique_ptr<detail::EventImpl> make_event(const Device& device, Event::Timing timing);

}  // namespace yoke::gpu
