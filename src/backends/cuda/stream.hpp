#pragma once

#include <memory>

#include "backends/cuda/gpu.hpp"

namespace yoke::cuda {

/// `partition` is null for a whole GPU.
std::unique_ptr<detail::StreamImpl> make_stream(const Device& device, CUgreenCtx partition, Stream::Priority priority);
std::unique_ptr<detail::StreamImpl> wrap_stream(const Device& device, cudaStream_t stream);
std::unique_ptr<detail::EventImpl> make_event(const Device& device, Event::Timing timing);

}  // namespace yoke::cuda
