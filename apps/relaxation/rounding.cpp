#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "relaxation/rounding.hpp"

namespace yoke::apps {

void visit_as_float(ProcessGroup& processes, const Field<double>& solution, const AnyField::SlabVisitor& visitor) {
  double greatest = 0;
  const auto out_of_range = [&] {
    return Error(
        fmt::format("the solution's magnitude reaches {:.3g}, which float32 cannot hold; give the input as float64, or "
                    "use other units",
                    greatest));
  };
  std::vector<float> rounded;
  solution.visit([&](const Box<3>& slab, const void* cells) {
    const std::span values(static_cast<const double*>(cells), slab.cells());
    for (const double value : values) greatest = std::max(greatest, std::abs(value));
    if (std::isinf(static_cast<float>(greatest))) throw out_of_range();
    rounded.assign(values.begin(), values.end());
    visitor(slab, rounded.data());
  });
  processes.agree([&] {
    if (greatest > 0 && greatest < std::numeric_limits<float>::min()) throw out_of_range();
  });
}

}  // namespace yoke::apps
