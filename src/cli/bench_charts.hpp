#pragma once

#include <span>
#include <vector>

#include <yoke/draw/chart.hpp>

#include "bench.hpp"

namespace yoke::cli {

/// Appends a chart for each group of figures: lines where they count devices, and otherwise bars.
void add_charts(std::vector<Chart>& charts, const bench::Benchmark& benchmark, std::span<const bench::Figure> figures);

}  // namespace yoke::cli
