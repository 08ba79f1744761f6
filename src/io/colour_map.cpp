#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/colour_map.hpp"

namespace yoke::detail {
namespace {

std::uint8_t encode_srgb(double linear) {
  linear = std::clamp(linear, 0.0, 1.0);
  const double encoded = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  return static_cast<std::uint8_t>(std::lround(255 * encoded));
}

/// The matrices are those that define Oklab.
Rgb from_oklch(double lightness, double chroma, double hue_degrees) {
  const double a = chroma * std::cos(hue_degrees * std::numbers::pi / 180);
  const double b = chroma * std::sin(hue_degrees * std::numbers::pi / 180);
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {encode_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encode_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encode_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

}  // namespace

Rgb sequential_colour(double position) {
  // Screens show less chroma in teal than at either end.
  const double from_teal = position - 0.4;
  return from_oklch(std::lerp(0.25, 0.93, position), 0.09 + 0.25 * from_teal * from_teal,
                    std::lerp(305, 100, position));
}

Rgb diverging_colour(double position) {
  const double distance = std::abs(2 * position - 1);
  const double hue = position < 0.5 ? std::lerp(235, 265, distance) : std::lerp(55, 20, distance);
  return from_oklch(std::lerp(0.97, 0.38, distance), 0.16 * std::sin(1.9 * distance), hue);
}

}  // namespace yoke::detail
