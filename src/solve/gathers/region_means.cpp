#include <bit>
#include <cmath>

#include <yoke/runtime/detail/loops.hpp>
#include <yoke/stencil/detail/device/exact_sum.hpp>

#include "core/stable_hash.hpp"
#include "runtime/upload.hpp"
#include "solve/gathers/region_means.hpp"
#include "stencil/gatherer.hpp"
#include "stencil/state.hpp"

namespace yoke::detail::solve {
namespace {

/// What a device knows of a region.
struct Record {
  std::int64_t cells;
  double digit;  ///< the largest 2^n, up to 2^52, such that `cells` such integers sum without overflow
  double scale;  ///< the power of two that scales the cells to at most `digit`; 0 if one is not finite
  double target;
  double first_shift;  ///< what is added to its cells, in two parts for accuracy
  double second_shift;
};

/// Integer sums over a region's scaled cells: of their integer parts, of their fractions in units of 1 / digit, and of
/// the integer parts' magnitudes.
struct Sums {
  std::int64_t whole;
  std::int64_t fraction;
  std::int64_t magnitude;
};

/// A device's runs. An item is one lane of a run, so that a GPU's neighbouring threads read neighbouring cells.
struct Lanes {
  const Run* runs;
  int lanes;
  Record* records;
  OwnedCells cells;
  const int* skip;

  [[nodiscard]] YOKE_FUNCTION int region(std::int64_t item) const { return runs[item / lanes].region; }
  template <class Visit>
  YOKE_FUNCTION void for_each(std::int64_t item, Visit visit) const {
    if (skip != nullptr && *skip != 0) return;
    const Run run = runs[item / lanes];
    double* const first = &cells.at<double>(run.first);
    for (std::int64_t cell = item % lanes; cell < run.length; cell += lanes) visit(first[cell]);
  }
};

/// Compares magnitudes as integers. The bit patterns of non-negative doubles sort like their values, with NaN last.
struct FindGreatest {
  Lanes own;
  std::uint64_t* greatest;

  YOKE_FUNCTION void operator()(std::int64_t item) const {
    std::uint64_t bits = 0;
    own.for_each(item, [&](double cell) { bits = std::max(bits, bits_of(std::fabs(cell))); });
    atomic_max(greatest + own.region(item), bits);
  }
};

struct ChooseScale {
  Record* records;
  std::int64_t regions;
  int devices;
  const std::uint64_t* greatest;

  YOKE_FUNCTION void operator()(std::int64_t region) const {
    std::uint64_t bits = 0;
    for (int device = 0; device < devices; ++device) bits = std::max(bits, greatest[device * regions + region]);
    const int exponent = static_cast<int>(bits >> 52) - 1022;
    records[region].scale = exponent > 1024 ? 0 : std::ldexp(records[region].digit, -std::max(exponent, -960));
  }
};

struct AddUp {
  Lanes own;
  Sums* sums;

  YOKE_FUNCTION void operator()(std::int64_t item) const {
    const Record record = own.records[own.region(item)];
    if (record.scale == 0) return;
    Sums mine{};
    own.for_each(item, [&](double cell) {
      const double scaled = cell * record.scale;
      const auto whole = static_cast<std::int64_t>(scaled);
      mine.whole += whole;
      mine.fraction += static_cast<std::int64_t>((scaled - static_cast<double>(whole)) * record.digit);
      mine.magnitude += whole < 0 ? -whole : whole;
    });
    Sums& total = sums[own.region(item)];
    atomic_add(&total.whole, mine.whole);
    atomic_add(&total.fraction, mine.fraction);
    atomic_add(&total.magnitude, mine.magnitude);
  }
};

enum class Use { aim, shift, balance };

struct UseMean {
  Use use;
  double parameter;  ///< the divisor, or the tolerance
  Record* records;
  std::int64_t regions;
  int devices;
  const Sums* sums;
  std::uint64_t* unbalanced;  ///< holds `regions - region`, so that an atomic maximum finds the first region
  const int* skip;

  YOKE_FUNCTION void operator()(std::int64_t region) const {
    Record& record = records[region];
    record.first_shift = record.second_shift = 0;
    // Leave a region with a non-finite cell unshifted. The iteration reports it, and its other cells keep their values.
    if (record.scale == 0 || (skip != nullptr && *skip != 0)) return;
    Sums total{};
    for (int device = 0; device < devices; ++device) {
      const Sums& share = sums[device * regions + region];
      total = {total.whole + share.whole, total.fraction + share.fraction, total.magnitude + share.magnitude};
    }
    const auto cells = static_cast<double>(record.cells);
    const std::int64_t quotient = total.whole / record.cells;
    const auto high = static_cast<double>(quotient);
    const double low =
        (static_cast<double>(total.whole % record.cells) + static_cast<double>(total.fraction) / record.digit) / cells;
    if (use == Use::aim) record.target = (high + low) / record.scale / parameter;
    if (use == Use::shift) record.first_shift = record.target - high / record.scale - low / record.scale;
    if (use != Use::balance) return;
    record.first_shift = -high / record.scale;
    record.second_shift = -low / record.scale;
    if (std::fabs(high + low) * cells > parameter * static_cast<double>(total.magnitude))
      atomic_max(unbalanced, regions - region);
  }
};

struct Shift {
  Lanes own;
  const double* enabled;

  YOKE_FUNCTION void operator()(std::int64_t item) const {
    if (enabled != nullptr && *enabled == 0) return;
    const Record record = own.records[own.region(item)];
    own.for_each(item, [&](double& cell) { cell = cell + record.first_shift + record.second_shift; });
  }
};

struct ReportBalance {
  std::int64_t regions;
  std::uint64_t* unbalanced;
  double* scalar;
  const int* skip;

  YOKE_FUNCTION void operator()(std::int64_t /*only*/) const {
    if (skip != nullptr && *skip != 0) return;
    *scalar = *unbalanced == 0 ? 0 : static_cast<double>(regions + 1 - static_cast<std::int64_t>(*unbalanced));
    *unbalanced = 0;
  }
};

/// The parts of `runs` that lie in `part`, cut short enough to share out among threads.
std::vector<Run> runs_in(const Box<3>& part, const std::vector<Run>& runs) {
  constexpr std::int64_t longest = 4096;
  std::vector<Run> own;
  for (const Run& run : runs) {
    const Box<3> cells = part & Box<3>{run.first, run.first + Index<3>{1, 1, run.length}};
    for (Index<3> first = cells.begin; !cells.empty() && first[2] < cells.end[2]; first[2] += longest)
      own.push_back({first, std::min(longest, cells.end[2] - first[2]), run.region});
  }
  return own;
}

}  // namespace

struct RegionMeans::State {
  struct Local {
    Stream stream;
    Buffer runs;
    Buffer records;
    Buffer unbalanced;
    int lanes;
    std::int64_t items;
  };

  std::vector<Regions::Region> regions;
  int devices = 0;
  std::vector<Local> locals;

  [[nodiscard]] Lanes lanes(const GatherArgs& args, const OwnedCells& cells) const {
    const Local& own = locals[args.local];
    return {own.runs.data<Run>(), own.lanes, own.records.data<Record>(), cells, args.skip};
  }
};

namespace {

using SharedState = std::shared_ptr<const RegionMeans::State>;

class ScaleGatherer final : public Gatherer {
 public:
  explicit ScaleGatherer(SharedState state) : state_(std::move(state)) {}

  [[nodiscard]] std::string name() const override { return "each region's greatest value"; }
  [[nodiscard]] std::size_t share_bytes(int /*device*/) const override {
    return state_->regions.size() * sizeof(std::uint64_t);
  }
  void contribute(const Stream& stream, const GatherArgs& args) const override {
    fill_bytes(args.share, std::byte{0}, share_bytes(0), stream);
    const FindGreatest body{state_->lanes(args, args.read), reinterpret_cast<std::uint64_t*>(args.share)};
    launch_for(stream, state_->locals[args.local].items, body, args.accesses);
  }
  void finish(const Stream& stream, const GatherArgs& args) const override {
    const ChooseScale body{state_->locals[args.local].records.data<Record>(), std::ssize(state_->regions),
                           state_->devices, reinterpret_cast<const std::uint64_t*>(args.shares)};
    launch_for(stream, body.regions, body, args.accesses);
  }

 private:
  SharedState state_;
};

class SumGatherer final : public Gatherer {
 public:
  SumGatherer(SharedState state, Use use, double parameter)
      : state_(std::move(state)), use_(use), parameter_(parameter) {}

  [[nodiscard]] std::string name() const override { return "each region's sum"; }
  [[nodiscard]] std::size_t share_bytes(int /*device*/) const override { return state_->regions.size() * sizeof(Sums); }
  void contribute(const Stream& stream, const GatherArgs& args) const override {
    fill_bytes(args.share, std::byte{0}, share_bytes(0), stream);
    const AddUp body{state_->lanes(args, args.read), reinterpret_cast<Sums*>(args.share)};
    launch_for(stream, state_->locals[args.local].items, body, args.accesses);
  }
  void finish(const Stream& stream, const GatherArgs& args) const override {
    const RegionMeans::State::Local& own = state_->locals[args.local];
    const UseMean body{use_,
                       parameter_,
                       own.records.data<Record>(),
                       std::ssize(state_->regions),
                       state_->devices,
                       reinterpret_cast<const Sums*>(args.shares),
                       own.unbalanced.data<std::uint64_t>(),
                       args.skip};
    launch_for(stream, body.regions, body, args.accesses);
    if (use_ == Use::aim) return;
    const Shift shift{state_->lanes(args, args.written), use_ == Use::shift ? args.scalar : nullptr};
    launch_for(stream, own.items, shift, args.accesses);
    if (use_ == Use::balance)
      launch_for(stream, 1, ReportBalance{body.regions, body.unbalanced, args.scalar, args.skip}, {});
  }

 private:
  SharedState state_;
  Use use_;
  double parameter_;
};

std::vector<Action> actions_for(const SharedState& state, const Field<double>& field, Use use, double parameter,
                                const std::optional<DeviceScalar<double>>& scalar) {
  return {{GatherAction{std::make_shared<ScaleGatherer>(state), field.state()}},
          {GatherAction{std::make_shared<SumGatherer>(state, use, parameter), field.state(),
                        use == Use::aim ? nullptr : field.state(), scalar ? scalar->state()->scalar : nullptr}}};
}

}  // namespace

RegionMeans::RegionMeans(const AnyGrid& grid, const Regions& regions) {
  std::vector<Record> records;
  for (const Regions::Region& region : regions.regions) {
    const int cell_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(region.cells)));
    records.push_back({region.cells, std::ldexp(1.0, std::min(62 - cell_bits, 52))});
  }
  const auto state = std::make_shared<State>(regions.regions, grid.team().size());
  grid.team().processes().agree([&] {
    for (int local = 0; local < grid.state()->local_count(); ++local) {
      const Stream& stream = grid.state()->streams[local];
      const std::vector<Run> runs = runs_in(grid.state()->owned(local), regions.runs);
      const int lanes = stream.device().info().runs_host_code ? 1 : 32;
      state->locals.push_back({stream, upload(runs, stream), upload(records, stream),
                               upload(std::vector<std::uint64_t>(1), stream), lanes, lanes * std::ssize(runs)});
    }
  });
  state_ = state;
}

std::vector<Action> RegionMeans::aim(const Field<double>& field, double divisor) const {
  return actions_for(state_, field, Use::aim, divisor, {});
}

std::vector<Action> RegionMeans::shift(const Field<double>& field,
                                       const std::optional<DeviceScalar<double>>& enabled) const {
  return actions_for(state_, field, Use::shift, 0, enabled);
}

std::vector<Action> RegionMeans::balance(const Field<double>& field, double tolerance,
                                         const DeviceScalar<double>& unbalanced) const {
  return actions_for(state_, field, Use::balance, tolerance, unbalanced);
}

std::string RegionMeans::hash_of_targets() const {
  const State::Local& own = state_->locals.front();
  std::vector<Record> records(state_->regions.size());
  copy(records.data(), own.records.data(), records.size() * sizeof(Record), own.stream);
  own.stream.sync();
  StableHash hash;
  for (const Record& record : records) hash.add({reinterpret_cast<const char*>(&record.target), sizeof record.target});
  return std::to_string(hash.value());
}

const std::vector<Regions::Region>& RegionMeans::regions() const { return state_->regions; }

}  // namespace yoke::detail::solve
