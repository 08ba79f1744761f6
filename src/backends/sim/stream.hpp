#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace yoke::sim {

std::unique_ptr<detail::StreamImpl> make_stream(const Device& device);
std::unique_ptr<detail::EventImpl> make_event(const Device& device);

/// `stream` is simulated.
std::size_t timeline_of(const detail::StreamImpl& stream);

}  // namespace yoke::sim
