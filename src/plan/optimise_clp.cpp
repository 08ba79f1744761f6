#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <set>
#include <utility>

#include "plan/clp_library.hpp"
#include "plan/flow.hpp"

namespace yoke::detail {
namespace {

constexpr double tolerance = 1e-9;
constexpr double unlimited = std::numeric_limits<double>::max();

/// The linear program over the courses found so far. Column 0 is the cost; then come the slack that each resource gives
/// up, and the courses. There is a row for each resource, whose load is at most the cost, and then one for each demand,
/// whose shares add up to 1.
class Master {
 public:
  Master(const FlowProblem& problem, std::int64_t work)
      : problem_(problem),
        model_(clp_.new_model(), clp_.delete_model),
        row_limits_(problem.resources(), 0),
        work_left_(work) {
    clp_.set_log_level(model_.get(), 0);
    clp_.set_primal_tolerance(model_.get(), tolerance);
    clp_.set_dual_tolerance(model_.get(), tolerance);
    const int resources = problem.resources();
    std::vector row_floors(resources, -unlimited);
    row_floors.resize(resources + problem.demands(), 1);
    row_limits_.resize(row_floors.size(), 1);

    std::vector<CoinBigIndex> starts(first_course() + 1);
    std::iota(starts.begin() + 1, starts.end(), resources);
    std::vector<int> rows(2 * static_cast<std::size_t>(resources));
    for (int row = 0; row < resources; ++row) rows[row] = rows[resources + row] = row;
    std::vector limits(first_course(), 0.0);
    std::vector objective(first_course(), 0.0);
    limits[0] = unlimited;
    objective[0] = 1;
    clp_.load_problem(model_.get(), first_course(), static_cast<int>(row_floors.size()), starts.data(), rows.data(),
                      std::vector(rows.size(), -1.0).data(), nullptr, limits.data(), objective.data(),
                      row_floors.data(), row_limits_.data());
  }

  /// False if none of them is new.
  bool add(const std::vector<Course>& courses) {
    std::vector<CoinBigIndex> starts{0};
    std::vector<int> rows;
    std::vector<double> entries;
    std::vector<double> objective;
    std::vector<double> loads(problem_.resources());
    for (const Course& course : courses) {
      if (!known_.insert(course).second) continue;
      courses_.push_back(course);
      problem_.add_load(course, 1, loads);
      for (int row = 0; row < problem_.resources(); ++row) {
        if (loads[row] == 0) continue;
        rows.push_back(row);
        entries.push_back(std::exchange(loads[row], 0));
      }
      rows.push_back(problem_.resources() + course.demand);
      entries.push_back(1);
      starts.push_back(static_cast<CoinBigIndex>(rows.size()));
      objective.push_back(toll_ * problem_.length(course));
    }
    if (objective.empty()) return false;
    entries_ += std::ssize(entries);
    clp_.add_columns(model_.get(), static_cast<int>(objective.size()), nullptr, nullptr, objective.data(),
                     starts.data(), rows.data(), entries.data());
    return true;
  }

  /// Returns false if there is no proven optimum, as happens once the work limit is spent.
  [[nodiscard]] bool solve() {
    clp_.limit_iterations(model_.get(), static_cast<int>(std::min<std::int64_t>(work_left_ / entries_, 1 << 30)));
    clp_.primal_simplex(model_.get(), 0);
    work_left_ -= std::min(work_left_, entries_ * clp_.iterations(model_.get()));
    return clp_.is_optimal(model_.get()) != 0;
  }

  /// Switches the objective to the total length of the courses, without letting the cost rise. Among equally short
  /// flows it prefers one that leaves slack on the resources, because a link that is never idle delays the links before
  /// and after it.
  void shorten() {
    constexpr double slack = 0.25;
    constexpr double tie_break = 0.01;
    const double most = cost() * (1 + (tolerance / 100));
    toll_ = 1;
    std::vector limits(first_course(), slack * most);
    std::vector objective(first_course(), tie_break / most);
    limits[0] = most;
    objective[0] = 0;
    for (const Course& course : courses_) objective.push_back(problem_.length(course));
    limits.resize(objective.size(), unlimited);
    std::fill_n(row_limits_.begin(), problem_.resources(), -slack * most);
    clp_.change_row_limits(model_.get(), row_limits_.data());
    clp_.change_column_limits(model_.get(), limits.data());
    clp_.change_objective(model_.get(), objective.data());
  }

  [[nodiscard]] double cost() const { return clp_.column_values(model_.get())[0]; }

  [[nodiscard]] Prices prices() const {
    Prices prices(problem_.resources());
    for (int row = 0; row < problem_.resources(); ++row)
      prices[row] = std::max(0.0, -clp_.row_prices(model_.get())[row]);
    return prices;
  }

  /// The cheapest courses at the `trial` prices, keeping only those that would improve the solution at the actual
  /// prices.
  [[nodiscard]] std::vector<Course> improvements(const Prices& trial) const {
    const Prices actual = prices();
    std::vector<Course> better;
    for (const int source : problem_.sources()) {
      for (Course& course : problem_.cheapest(source, trial, toll_)) {
        const double now = clp_.row_prices(model_.get())[problem_.resources() + course.demand];
        const double offer = problem_.price(course, actual) + (toll_ * problem_.length(course));
        if (offer < now - tolerance) better.push_back(std::move(course));
      }
    }
    return better;
  }

  [[nodiscard]] Flow flow() const {
    Flow shares;
    for (std::size_t index = 0; index < courses_.size(); ++index) {
      const double part = clp_.column_values(model_.get())[first_course() + index];
      if (part > 10 * tolerance) shares.push_back({courses_[index], part});
    }
    std::ranges::sort(shares, {}, &Share::course);
    return shares;
  }

 private:
  [[nodiscard]] int first_course() const { return 1 + problem_.resources(); }

  const ClpLibrary& clp_ = *ClpLibrary::get();
  const FlowProblem& problem_;
  std::unique_ptr<Clp_Simplex, decltype(&Clp_deleteModel)> model_;
  std::vector<double> row_limits_;
  std::vector<Course> courses_;
  std::set<Course> known_;
  double toll_ = 0;
  std::int64_t entries_ = 1;
  std::int64_t work_left_;
};

}  // namespace

std::string_view optimiser_obstacle() { return ClpLibrary::get() == nullptr ? "libClp.so.1 cannot be loaded" : ""; }

Solution optimise(const FlowProblem& problem, const Solution& start, std::int64_t work) {
  // Rounds are counted, not timed, so that a machine always gets the same plan.
  constexpr int patient_rounds = 100;  // after these, a small gap will do
  constexpr double small_gap = 0.005;
  constexpr int most_rounds = 3000;
  constexpr int shortening_rounds = 30;

  Master master(problem, work);
  std::vector<Course> seeds;
  for (const Share& share : start.flow) seeds.push_back(share.course);
  master.add(seeds);
  if (!master.solve()) return start;

  Solution best = start;
  Prices steady = master.prices();
  for (int round = 0;; ++round) {
    best.flow = master.flow();
    // The solver's prices jump between a few resources at a time. Their running mean finds better courses sooner.
    const Prices prices = master.prices();
    std::ranges::transform(steady, prices, steady.begin(),
                           [](double old, double now) { return (0.8 * old) + (0.2 * now); });
    best.lower_bound = std::max({best.lower_bound, problem.lower_bound(prices), problem.lower_bound(steady)});
    const double gap = 1 - (best.lower_bound / master.cost());
    if (gap < (round < patient_rounds ? tolerance : small_gap) || round == most_rounds) break;
    if (!master.add(master.improvements(steady)) && !master.add(master.improvements(prices))) break;
    if (!master.solve()) return best;
  }

  master.shorten();
  for (int round = 0; round < shortening_rounds && master.solve(); ++round) {
    best.flow = master.flow();
    if (!master.add(master.improvements(master.prices()))) break;
  }
  return best;
}

}  // namespace yoke::detail
