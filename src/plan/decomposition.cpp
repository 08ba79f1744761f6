#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/plan/decomposition.hpp>

#include "plan/placement.hpp"

namespace yoke {
namespace {

bool may_cut(const Domain& domain, Split split, int axis) {
  const int slower_axes = axis - domain.first_axis();
  return split == Split::slabs ? slower_axes == 0 : split != Split::pencils || slower_axes < 2;
}

double traffic(const Domain& domain, Split split, const Index<3>& parts) {
  double cells = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const bool wraps = domain.is(axis, Boundary::Kind::periodic) && parts[axis] > 1;
    const double cuts = static_cast<double>(wraps ? parts[axis] : parts[axis] - 1);
    const double weight = axis == 2 && split == Split::automatic ? 4 : 1;
    cells += weight * cuts * static_cast<double>(domain.cells().with(axis, 0, 1).cells());
  }
  return cells;
}

/// The best way to make exactly `count` parts. Ties go to cutting the slower axes.
std::optional<Index<3>> best_cuts(const Domain& domain, Split split, int count) {
  std::optional<Index<3>> best;
  double least = std::numeric_limits<double>::infinity();
  for (int x = 1; x <= count; ++x) {
    for (int y = 1; x * y <= count; ++y) {
      if (count % (x * y) != 0) continue;
      const Index<3> parts{count / (x * y), y, x};
      bool allowed = true;
      for (int axis = 0; axis < 3; ++axis) {
        allowed = allowed && parts[axis] <= (may_cut(domain, split, axis) ? domain.size[axis] : 1);
      }
      if (allowed && traffic(domain, split, parts) < least) {
        best = parts;
        least = traffic(domain, split, parts);
      }
    }
  }
  return best;
}

/// Where the parts of an axis begin, and where the last ends. Earlier parts take the cells that are left over.
std::vector<std::int64_t> cut_axis(std::int64_t size, const std::vector<double>& weights) {
  const long double total = std::accumulate(weights.begin(), weights.end(), 0.0L);
  std::vector<std::int64_t> lengths(weights.size());
  std::ranges::transform(weights, lengths.begin(),
                         [&](long double weight) { return static_cast<std::int64_t>(size * weight / total); });
  std::int64_t left = size - std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0});
  std::vector<std::int64_t> cuts{0};
  for (const std::int64_t length : lengths) cuts.push_back(cuts.back() + length + (left-- > 0 ? 1 : 0));
  return cuts;
}

/// In C order, followed by empty parts for idle devices. `weights`, if any, are for the slowest axis.
std::vector<Box<3>> make_parts(const Domain& domain, const Index<3>& counts, const std::vector<double>& weights,
                               std::size_t devices) {
  std::vector<Box<3>> parts{domain.cells_and_ghosts()};
  for (int axis = 0; axis < 3; ++axis) {
    const bool weighted = axis == domain.first_axis() && !weights.empty();
    std::vector<std::int64_t> cuts = cut_axis(domain.size[axis], weighted ? weights : std::vector(counts[axis], 1.0));
    std::ranges::replace(cuts, 0, -domain.boundaries[axis].ghosts);
    std::ranges::replace(cuts, domain.size[axis], domain.size[axis] + domain.boundaries[axis].ghosts);
    std::vector<Box<3>> finer;
    for (const Box<3>& part : parts) {
      for (std::size_t cut = 0; cut + 1 < cuts.size(); ++cut)
        finer.push_back(part.with(axis, cuts[cut], cuts[cut + 1]));
    }
    parts = std::move(finer);
  }
  std::ranges::replace_if(parts, &Box<3>::empty, Box<3>{});
  parts.resize(devices);
  return parts;
}

void check_weights(const SplitOptions& options, std::size_t devices) {
  if (options.weights.empty()) return;
  if (options.weights.size() != devices) {
    throw InputError(fmt::format("{} weights were given for {} devices", options.weights.size(), devices));
  }
  for (const double weight : options.weights) {
    if (!(weight > 0) || std::isinf(weight))
      throw InputError(fmt::format("a weight is {}; all must be positive", weight));
  }
  if (options.split == Split::pencils || options.split == Split::blocks) {
    throw InputError("weights need slabs: pencils and blocks of unequal size would not line up");
  }
}

Decomposition cut_and_place(const Domain& domain, const Bandwidths& bandwidths, const SplitOptions& options) {
  const std::size_t devices = bandwidths.size();
  check_weights(options, devices);
  Decomposition decomposition{domain};
  if (options.weights.empty()) {
    std::optional<Index<3>> cuts;
    for (int count = static_cast<int>(devices); !cuts; --count) cuts = best_cuts(domain, options.split, count);
    decomposition.parts_per_axis = *cuts;
  } else {
    decomposition.parts_per_axis[domain.first_axis()] = static_cast<std::int64_t>(devices);
  }

  decomposition.parts = make_parts(domain, decomposition.parts_per_axis, {}, devices);
  const std::vector<int> device_of =
      detail::place_parts(detail::plan_halo(decomposition, {domain.margin(1), 1}), bandwidths);
  std::vector<double> weights(options.weights.size());
  for (std::size_t part = 0; part < weights.size(); ++part) weights[part] = options.weights[device_of[part]];
  const std::vector<Box<3>> parts = make_parts(domain, decomposition.parts_per_axis, weights, devices);
  for (std::size_t part = 0; part < devices; ++part) decomposition.parts[device_of[part]] = parts[part];
  return decomposition;
}

/// The bandwidth of the slowest link between neighbours. Diagonal neighbours count too, because fused sweeps need them.
double slowest_link(const Decomposition& decomposition, const Bandwidths& bandwidths) {
  double slowest = std::numeric_limits<double>::infinity();
  for (const detail::Transfer& transfer : detail::plan_halo(decomposition, {decomposition.domain.margin(1), 3})) {
    if (transfer.from != transfer.to) slowest = std::min(slowest, bandwidths[transfer.from][transfer.to]);
  }
  return slowest;
}

}  // namespace

Decomposition decompose(const Domain& domain, const Bandwidths& bandwidths, const SplitOptions& options) {
  Decomposition least_traffic = cut_and_place(domain, bandwidths, options);
  const int axis = domain.first_axis();
  const std::int64_t parts = Box<3>{{}, least_traffic.parts_per_axis}.cells();
  if (options.split != Split::automatic || least_traffic.parts_per_axis[axis] == parts || domain.size[axis] < parts) {
    return least_traffic;
  }
  // Slabs need only a ring of good links. More neighbours may not all have one, as on a DGX-1.
  Decomposition slabs = cut_and_place(domain, bandwidths, {Split::slabs});
  return slowest_link(slabs, bandwidths) > 2 * slowest_link(least_traffic, bandwidths) ? slabs : least_traffic;
}

}  // namespace yoke
