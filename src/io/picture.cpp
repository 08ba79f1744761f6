#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/core.h>
#include <png.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/io/picture.hpp>

#include "io/colour_map.hpp"
#include "io/convert.hpp"

namespace yoke {
namespace {

constexpr std::int64_t most_pixels = 2048;
constexpr std::int64_t enlarged_pixels = 512;
constexpr std::int64_t least_pixels = 32;  // a thin array is stretched to stay visible

constexpr std::uint8_t top_level = 254;  // even, so that zero has a level of its own
constexpr std::uint8_t not_finite = 255;

/// Shares the cells of one axis among bins, as evenly as can be.
struct Axis {
  std::int64_t cells;
  std::int64_t bins;

  [[nodiscard]] std::int64_t bin_of(std::int64_t cell) const { return cell * bins / cells; }
  [[nodiscard]] std::int64_t first_cell(std::int64_t bin) const { return ceil_div(bin * cells, bins); }
  [[nodiscard]] double weight(std::int64_t bin) const {
    return 1.0 / static_cast<double>(first_cell(bin + 1) - first_cell(bin));
  }
};

/// Maps values to the levels of a palette.
class Scale {
 public:
  explicit Scale(std::span<const double> values) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    const double magnitude = std::max(-low, high);
    // Only if the smaller side of zero is large enough to show.
    diverging_ = std::min(-low, high) > magnitude / top_level;
    centre_ = diverging_ ? 0 : std::midpoint(low, high);
    // Averaging must not turn the rounding errors of a constant into a pattern.
    radius_ = std::max(high - centre_, centre_ - low);
    if (radius_ <= 1e-12 * magnitude) radius_ = HUGE_VAL;
  }

  /// Only a range that is symmetric about zero has white in its middle.
  explicit Scale(const ValueRange& range)
      : diverging_(range.low == -range.high),
        centre_(std::midpoint(range.low, range.high)),
        radius_(range.high - centre_) {}

  [[nodiscard]] std::uint8_t level(double value) const {
    if (!std::isfinite(value)) return not_finite;
    return static_cast<std::uint8_t>(
        std::lround((1 + std::clamp((value - centre_) / radius_, -1.0, 1.0)) * top_level / 2));
  }

  [[nodiscard]] std::array<detail::Rgb, 256> palette() const {
    std::array<detail::Rgb, 256> colours{};
    const auto colour = diverging_ ? detail::diverging_colour : detail::sequential_colour;
    for (int each = 0; each <= top_level; ++each) colours.at(each) = colour(static_cast<double>(each) / top_level);
    colours[not_finite] = {255, 0, 255};
    return colours;
  }

 private:
  bool diverging_;
  double centre_;
  double radius_;
};

}  // namespace

Picture::Picture(const Index<2>& shape, const std::optional<ValueRange>& range) : shape_(shape), range_(range) {
  if (range && (!std::isfinite(range->low) || !std::isfinite(range->high) || range->low >= range->high)) {
    throw InputError(
        fmt::format("a picture's range must be finite and rise, unlike {} to {}", range->low, range->high));
  }
  if (shape[0] < 1 || shape[1] < 1) throw InputError("an empty array has no picture");
  const std::int64_t longest = std::max(shape[0], shape[1]);
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t scaled = longest > most_pixels ? ceil_div(shape[axis] * most_pixels, longest)
                                                      : shape[axis] * ceil_div(enlarged_pixels, longest);
    pixels_[axis] = std::max(scaled, least_pixels);
    bins_[axis] = std::min(pixels_[axis], shape[axis]);
  }
  sums_.resize(bins_[0] * bins_[1]);
}

void Picture::add(const Box<2>& box, ElementType type, const void* cells) {
  if (!Box<2>{{0, 0}, shape_}.contains(box)) {
    throw InputError(fmt::format("{} is outside the picture", to_string(in_3d(box), 2)));
  }
  if (box.empty()) return;
  const Axis rows{shape_[0], bins_[0]};
  const Axis columns{shape_[1], bins_[1]};
  // For each bin that a row of the box reaches: where its cells end in that row, and the weight of each.
  const std::int64_t first_bin = columns.bin_of(box.begin[1]);
  std::vector<std::pair<std::int64_t, double>> parts;
  for (std::int64_t bin = first_bin; bin <= columns.bin_of(box.end[1] - 1); ++bin) {
    parts.emplace_back(std::min(columns.first_cell(bin + 1), box.end[1]) - box.begin[1], columns.weight(bin));
  }

  std::vector<double> row(box.extent(1));
  const auto* next = static_cast<const std::byte*>(cells);
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y, next += row.size() * type.size) {
    detail::convert(type, next, element_type_of<double>(), row.data(), row.size(), "the picture's array");
    const double row_weight = rows.weight(rows.bin_of(y));
    double* sum = &sums_[rows.bin_of(y) * bins_[1] + first_bin];
    std::int64_t begin = 0;
    for (const auto& [end, weight] : parts) {
      *sum++ += row_weight * weight * std::reduce(row.begin() + begin, row.begin() + end);
      begin = end;
    }
  }
}

std::string Picture::png() const {
  const Scale scale = range_ ? Scale(*range_) : Scale(sums_);
  const Axis rows{pixels_[0], bins_[0]};
  const Axis columns{pixels_[1], bins_[1]};
  std::vector<std::uint8_t> levels;
  levels.reserve(pixels_[0] * pixels_[1]);
  for (std::int64_t y = 0; y < pixels_[0]; ++y) {
    const double* const row = &sums_[rows.bin_of(y) * bins_[1]];
    for (std::int64_t x = 0; x < pixels_[1]; ++x) levels.push_back(scale.level(row[columns.bin_of(x)]));
  }

  const auto palette = scale.palette();
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(pixels_[1]),
                  .height = static_cast<png_uint_32>(pixels_[0]),
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .colormap_entries = palette.size()};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string encoded(size, '\0');
  if (png_image_write_to_memory(&image, encoded.data(), &size, 0, levels.data(), 0, palette.data()) == 0) {
    throw Error(fmt::format("cannot encode a PNG picture: {}", image.message));
  }
  encoded.resize(size);
  return encoded;
}

void Picture::save_png(OutputFile& file) const {
  file.append(png());
  file.commit();
}

}  // namespace yoke
