#pragma once

#include <array>
#include <cstdint>

namespace yoke::detail {

using Rgb = std::array<std::uint8_t, 3>;

// Both maps take a position from 0 to 1. They are curves in the Oklab colour space along which lightness changes at a
// constant rate, so that equal steps in the data look equal, also in grey and to colour-blind readers.

/// Dark violet through teal to yellow.
Rgb sequential_colour(double position);
/// Blue through near-white to red.
Rgb diverging_colour(double position);

}  // namespace yoke::detail
