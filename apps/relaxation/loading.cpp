#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "relaxation/loading.hpp"

namespace yoke::apps {
namespace {

std::string describe(double value) {
  if (std::isnan(value)) return "NaN or a missing value";
  return std::isinf(value) ? "infinity" : fmt::format("{}", value);
}

template <class T, class Test>
void require_all(const ArrayReader& array, const Box<3>& slab, const T* cells, Test is_valid, std::string_view rule) {
  const T* wrong = std::find_if_not(cells, cells + slab.cells(), is_valid);
  const std::int64_t position = wrong - cells;
  if (position == slab.cells()) return;
  throw InputError(fmt::format("{} holds {} at {}; {}", array.name(), describe(*wrong),
                               to_string(slab.nth_cell(position), array.dimensions()), rule));
}

/// Shows an array of numbers as 0 and 1. Converting to a byte would refuse 0.5 and 256.
class MaskReader : public ArrayReader {
 public:
  explicit MaskReader(const ArrayReader& numbers)
      : ArrayReader(numbers.name(), {numbers.dimensions(), numbers.shape(), element_type_of<std::uint8_t>()}),
        numbers_(numbers) {}

  [[nodiscard]] std::vector<Box<3>> slabs(const Box<3>& box, std::int64_t max_cells) const override {
    return numbers_.slabs(box, max_cells / static_cast<std::int64_t>(sizeof(double)));
  }

 private:
  void read_stored(const Box<3>& box, std::byte* out) const override {
    std::vector<double> values(box.cells());
    numbers_.read(box, element_type_of<double>(), values.data());
    const auto is_number = [](double value) { return !std::isnan(value); };
    require_all(numbers_, box, values.data(), is_number,
                "a mask needs 0 in free cells, and other numbers in fixed ones");
    std::ranges::transform(values, out, [](double value) { return static_cast<std::byte>(value != 0); });
  }

  const ArrayReader& numbers_;
};

}  // namespace

void load_finite(AnyField& field, const ArrayReader& array) {
  const auto is_finite = [](auto value) { return std::isfinite(value); };
  constexpr std::string_view rule = "every value must be finite";
  field.load(array, [&](const Box<3>& slab, const void* cells) {
    if (field.info().type == element_type_of<float>())
      return require_all(array, slab, static_cast<const float*>(cells), is_finite, rule);
    require_all(array, slab, static_cast<const double*>(cells), is_finite, rule);
  });
}

void load_conductivity(Field<double>& field, const ArrayReader& array) {
  const auto is_valid = [](double value) { return std::isfinite(value) && value >= 0; };
  field.load(array, [&](const Box<3>& slab, const void* cells) {
    require_all(array, slab, static_cast<const double*>(cells), is_valid,
                "a conductivity must be finite and not negative");
  });
}

void load_mask(Field<std::uint8_t>& field, const ArrayReader& array) { field.load(MaskReader(array)); }

}  // namespace yoke::apps
