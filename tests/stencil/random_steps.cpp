#include <cmath>
#include <numeric>

#include "stencil/random_stages.hpp"
#include "stencil/random_steps.hpp"
#include "stencil/whole_field.hpp"

namespace yoke::test {
namespace {

template <int N>
class RandomStep {
 public:
  RandomStep(const Venue& venue, Dice& dice)
      : dice_(dice),
        own_sides_(!dice.one_in(3)),
        grid_(random_grid(venue)),
        face_axis_(own_sides_ && dice.one_in(3) ? dice.between(3 - N, 2) : -1),
        pair_walls_(random_walls()),
        floats_{WholeField<float, N>(grid_, "a", pair_walls_, own_sides_, -1, dice),
                WholeField<float, N>(grid_, "b", pair_walls_, own_sides_, -1, dice),
                WholeField<float, N>(face_axis_ < 0 ? grid_ : grid_.faces(face_axis_ - 3 + N), "c", random_walls(),
                                     own_sides_, face_axis_, dice)},
        doubles_(grid_, "p", random_walls(), own_sides_, -1, dice),
        triples_(grid_, "f", random_walls(), own_sides_, -1, dice),
        mask_(grid_, "mask", {}, own_sides_ && dice.one_in(2), -1, dice),
        profile_values_(random_profile()),
        profile_(grid_, profile_values_) {
    const int stages = dice.between(1, 6);
    for (int added = 0; added < stages;) {
      added += add_stage() ? 1 : 0;
      if (dice.one_in(5)) add_swap();
      if (dice.one_in(6)) add_source();
      if (dice.one_in(6) && receivers_.empty()) add_receivers();
    }
  }

  StepTrial run(const Venue& venue, const Experiment& experiment) {
    Step step(actions_, venue.options);
    set_experiment(step, experiment);
    for (int part = 0; part < 2; ++part) {
      rate_.set(dice_.real());
      const int steps = dice_.between(1, 2 * venue.options.depth + 1);
      for (int done = 0; done < steps; ++done, ++step_) {
        for (const auto& action : oracle_) action();
      }
      if (part == 0 || maxima_.empty() || dice_.one_in(2)) {
        step.run(steps);
        continue;
      }
      // Only the last step both is tested and passes.
      const auto is_tested = [&](std::int64_t number) {
        return number + 1 >= step_ || maxima_[number] > maxima_.back();
      };
      step.run_until(most_ <= maxima_.back(), {.max_steps = steps + 40, .is_tested = is_tested});
    }
    const Explanation explanation = step.explain();
    std::string difference = doubles_.difference() + triples_.difference() + mask_.difference() + other_differences();
    for (const auto& field : floats_) difference += field.difference();
    if (step.steps_done() != step_) difference += "it stopped at another step\n";
    if (!has_its_depth(explanation, venue.options.depth)) difference += "it should be deeper\n";
    return {difference.empty() ? "" : difference + to_string(explanation), explanation.depth};
  }

 private:
  using Floats = WholeField<float, N>;

  Grid<N> random_grid(const Venue& venue) {
    const auto typical = static_cast<int>(std::pow(static_cast<double>(venue.most_cells) / 4, 1.0 / N));
    Index<N> size{};
    std::array<Boundary, N> boundaries;
    for (int axis = 0; axis < N; ++axis) {
      size[axis] = 10 + dice_.between(0, typical * (axis == N - 1 ? 8 : 1));
      if (dice_.one_in(2)) size[axis] += 3 - (size[axis] + 3) % 4;  // as a kernel needs, to wrap a row by itself
      const std::array kinds{periodic, bounded, own_sides_ ? bounded : clamped, own_sides_ ? bounded : ghost_cells(2)};
      boundaries[axis] = kinds.at(dice_.between(0, 3));
    }
    return {venue.team, size, boundaries, {static_cast<Split>(dice_.between(0, 3))}};
  }

  WallsIn3d random_walls() {
    const auto any = [&] {
      return Wall{static_cast<Wall::Kind>(dice_.between(Wall::repeats, Wall::holds)), dice_.real()};
    };
    WallsIn3d walls;
    for (int axis = 3 - N; axis < 3; ++axis) {
      const Boundary& boundary = grid_.domain().boundaries[axis];
      if (own_sides_ && !dice_.one_in(3)) walls.at(axis) = {any(), any()};
      if (boundary == clamped) walls.at(axis) = {Wall{Wall::repeats}, Wall{Wall::repeats}};
      if (boundary == periodic) walls.at(axis) = {Wall{Wall::wraps}, Wall{Wall::wraps}};
    }
    return walls;
  }

  std::vector<double> random_profile() {
    std::vector<double> values(doubles_.box.extent(3 - N));
    for (double& value : values) value = dice_.real();
    return values;
  }

  /// Mostly all of `most`; otherwise a face of it, or any box.
  Box<3> random_box(Box<3> most) {
    const int kind = dice_.between(0, 5);
    const int face = dice_.between(3 - N, 2);
    for (int axis = 3 - N; axis < 3 && kind < 2; ++axis) {
      const auto first = static_cast<int>(most.begin[axis]);
      const auto last = static_cast<int>(most.end[axis]) - 1;
      const int begin = kind == 0 ? dice_.between(first, (first + last) / 2) : dice_.one_in(2) ? first : last;
      if (kind == 0) most = most.with(axis, begin, dice_.between(begin, last) + 1);
      if (kind == 1 && axis == face) most = most.with(axis, begin, begin + 1);
    }
    return most;
  }

  template <class... Arguments>
  void add(const Box<3>& box, int radius, std::function<void()> oracle, const Arguments&... arguments) {
    actions_.push_back(stage(last_axes<N>(box), arguments...));
    oracle_.push_back(std::move(oracle));
    radii_ += radius + 1;  // a mirror about a face reads one further
  }

  /// False if the dice chose what cannot be added.
  bool add_stage() {
    const int first = dice_.between(0, 2);
    Floats& u = floats_.at(first);
    Floats& v = floats_.at((first + dice_.between(1, 2)) % 3);
    auto& p = doubles_;
    auto& f = triples_;
    const int kind = dice_.between(0, 9);
    if (kind <= 1) {
      const Box<3> box = random_box(v.limit(u.limit(u.box, Wide<N>::R::offsets)));
      const auto oracle = [&, box] {
        u.update(box, [&](Index<3> at) { return Wide<N>::formula(u.around(at), v[at]); });
      };
      add(box, Wide<N>::radius, oracle, Wide<N>{}, u.field, v.field, next(u.field));
    } else if (kind == 2) {
      const Box<3> box = random_box(u.limit(p.box, Upwind<N>::R::offsets));
      const Upwind<N> upwind{dice_.real()};
      const auto oracle = [&, box, upwind] {
        p.update(box, [&](Index<3> at) {
          const double profile = profile_values_[at[3 - N] - p.box.begin[3 - N]];
          return upwind.formula(p[at], u.around(at), profile, rate_.value(), at, step_);
        });
      };
      add(box, 2, oracle, upwind, p.field, u.field, profile_, rate_);
    } else if (kind == 3) {
      const Box<3> box = random_box(p.limit(p.box, Masked<N>::R::offsets));
      const auto oracle = [&, box] {
        p.update(box,
                 [&](Index<3> at) { return mask_[at] > 40 ? Masked<N>::formula(p.around(at), mask_[at]) : p[at]; });
      };
      add(box, 1, oracle, Masked<N>{}, p.field, mask_.field, next(p.field));
    } else if (kind == 4) {
      if (std::exchange(measures_, true)) return false;
      const Box<3> box = random_box(p.limit(u.box, Observe<N>::R::offsets));
      add(box, 1, [&, box] { measure(u, box); }, Observe<N>{}, p.field, u.field, sum_, most_, positive_);
    } else if (kind == 5) {
      const Box<3> box = random_box(f.limit(u.box, Gather<N>::R::offsets));
      const auto oracle = [&, box] {
        f.update(box, [&](Index<3> at) { return Gather<N>::formula(f.around(at), u[at]); });
      };
      add(box, 1, oracle, Gather<N>{}, f.field, u.field, next(f.field));
    } else if (kind == 6) {
      const Box<3> box = random_box(f.box);
      const auto oracle = [&, box] { for_each_cell(box, [&](Index<3> at) { Mix{}(f[at], u[at], mask_[at]); }); };
      add(box, 0, oracle, Mix{}, f.field, u.field, mask_.field);
    } else if (kind <= 8) {
      const Box<3> box = random_box(u.limit(u.box, Colour<N>::R::offsets));
      const Colour<N> colour{dice_.between(0, 1)};
      const auto oracle = [&, box, colour] {
        u.update(box, [&](Index<3> at) { return colour.formula(u.around(at), at); });
      };
      add(box, 1, oracle, colour, u.field, next(u.field));
    } else {
      const Box<3> box = random_box(u.box & v.box);
      add(box, 0, [&, box] { v.update(box, [&](Index<3> at) { return u[at]; }); }, Copy{}, u.field, v.field);
    }
    return true;
  }

  void measure(Floats& u, const Box<3>& box) {
    sums_.push_back(0);
    maxima_.push_back(-HUGE_VALF);
    counts_.push_back(0);
    for_each_cell(box, [&](Index<3> at) {
      const float value = u[at] = Observe<N>::formula(doubles_.around(at));
      sums_.back() += static_cast<double>(value) * value;
      maxima_.back() = std::max(maxima_.back(), value);
      counts_.back() += value > 0 ? 1 : 0;
    });
  }

  void add_swap() {
    actions_.push_back(swap_fields(floats_[0].field, floats_[1].field));
    oracle_.emplace_back([&] { floats_[0].swap_cells(floats_[1]); });
  }

  /// Some are in corners, and some share a cell.
  std::vector<Index<N>> random_points() {
    std::vector<Index<N>> points(dice_.between(1, 9));
    for (Index<N>& point : points) {
      for (int axis = 0; axis < N; ++axis) {
        const int last = static_cast<int>(grid_.size()[axis]) - 1;
        point[axis] = dice_.one_in(3) ? last * dice_.between(0, 1) : dice_.between(0, last);
      }
    }
    if (dice_.one_in(2)) points.push_back(points.front());
    return points;
  }

  void add_source() {
    const std::vector<Index<N>> points = random_points();
    Floats& u = floats_.at(dice_.between(0, 2));
    const auto amount = [](std::int64_t step, std::size_t point) { return static_cast<float>(step + 3 * point) / 17; };
    actions_.push_back(inject(u.field, points, amount));
    oracle_.emplace_back([&, points, amount] {
      for (std::size_t point = 0; point < points.size(); ++point) u[in_3d(points[point])] += amount(step_, point);
    });
  }

  void add_receivers() {
    const std::vector<Index<N>> points = random_points();
    receivers_.resize(points.size());
    actions_.push_back(sample(doubles_.field, points, traces_));
    oracle_.emplace_back([&, points] {
      for (std::size_t point = 0; point < points.size(); ++point)
        receivers_[point].push_back(doubles_[in_3d(points[point])]);
    });
  }

  [[nodiscard]] std::string other_differences() const {
    const auto is_near = [](double found, double expected) { return std::abs(found - expected) <= 1e-9 * expected; };
    std::string difference;
    if (!std::ranges::equal(sum_.history(), sums_, is_near)) difference += "the sums differ\n";
    if (most_.history() != maxima_ || positive_.history() != counts_) difference += "the maxima or counts differ\n";
    for (std::size_t point = 0; point < receivers_.size(); ++point) {
      if (traces_.of(point) != receivers_[point]) difference += "a trace differs\n";
    }
    return difference;
  }

  /// Only a part that is thinner than the rim, or a GPU's registers, may hold it back.
  [[nodiscard]] bool has_its_depth(const Explanation& explanation, int asked) const {
    const auto is_thin = [&](const Box<3>& part) {
      return std::ranges::min(last_axes<N>(part.end - part.begin).at) < std::int64_t{radii_} * asked;
    };
    const DeviceInfo& device = grid_.team().local_devices().front().info();
    return explanation.depth == asked || std::ranges::any_of(explanation.decomposition.parts, is_thin) ||
           explanation.depth_reason.find("GPU's registers") != std::string::npos ||
           !(device.runs_host_code || device.runs_warp_kernels);
  }

  Dice& dice_;
  bool own_sides_;
  Grid<N> grid_;
  int face_axis_;
  WallsIn3d pair_walls_;  ///< of the two fields that may be swapped
  std::array<Floats, 3> floats_;
  WholeField<double, N> doubles_;
  WholeField<Triple, N> triples_;
  WholeField<std::uint8_t, N> mask_;
  std::vector<double> profile_values_;
  Profile<double, 0> profile_;
  Parameter<double> rate_;
  Reduction<double> sum_{{.history = true}};
  Reduction<float> most_{{.history = true}};
  Reduction<std::int64_t> positive_{{.history = true}};
  Traces<double> traces_;
  std::vector<Action> actions_;
  int radii_ = 0;
  bool measures_ = false;

  std::vector<std::function<void()>> oracle_;
  std::int64_t step_ = 0;
  std::vector<double> sums_;
  std::vector<float> maxima_;
  std::vector<std::int64_t> counts_;
  std::vector<std::vector<double>> receivers_;
};

}  // namespace

StepTrial try_random_step(Venue venue, std::uint64_t seed, const Experiment& experiment) {
  Dice dice(seed);
  const int dimensions = seed % 5 == 0 ? 1 : seed % 5 < 3 ? 2 : 3;
  venue.options.depth = dice.between(2, dimensions == 3 ? 3 : 5);
  if (dice.one_in(3)) venue.options.tile = 25 << dice.between(0, 3);
  if (dimensions == 1) return RandomStep<1>(venue, dice).run(venue, experiment);
  if (dimensions == 2) return RandomStep<2>(venue, dice).run(venue, experiment);
  return RandomStep<3>(venue, dice).run(venue, experiment);
}

}  // namespace yoke::test
