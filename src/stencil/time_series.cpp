#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/io/hdf5.hpp>
#include <yoke/stencil/time_series.hpp>

#include "stencil/state.hpp"
#include "stencil/stored_fields.hpp"

namespace yoke {
namespace {

constexpr std::int64_t frame_version = 1;

ProcessGroup& processes_of(const AnyField& field) { return field.state()->grid->team.processes(); }

std::array<double, 3> spacing_in_3d(const std::vector<double>& spacing, int dimensions, const std::string& path) {
  const auto is_distance = [](double value) { return value > 0 && std::isfinite(value); };
  if (!spacing.empty() && (std::ssize(spacing) != dimensions || !std::ranges::all_of(spacing, is_distance))) {
    throw InputError(fmt::format("{} needs a positive spacing for each of the grid's {} axes", path, dimensions));
  }
  std::array<double, 3> wide{1, 1, 1};
  std::ranges::copy_backward(spacing, wide.end());
  return wide;
}

double time_of_frame(const std::string& path, const std::vector<AnyField>& fields) {
  const Hdf5Reader frame(path);
  const std::optional<Hdf5Attribute> time = frame.attribute("time");
  const auto fits = [&](const AnyField& field) { return frame.open(field.name())->info() == field.info(); };
  if (!time || !std::holds_alternative<double>(*time) || !std::ranges::all_of(fields, fits)) {
    throw InputError(fmt::format("{} is not a frame of these fields, so the series cannot keep it", path));
  }
  return std::get<double>(*time);
}

}  // namespace

TimeSeries::TimeSeries(std::string path, std::vector<AnyField> fields, const TimeSeriesOptions& options)
    : path_(std::move(path)), fields_(std::move(fields)), frames_(options.kept_frames) {
  detail::check_storable(fields_, path_);
  if (frames_ < 0) throw InputError(fmt::format("{} cannot keep {} frames", path_, frames_));
  for (const AnyField& field : fields_) {
    if (field.info().type.kind != ElementType::Kind::opaque) continue;
    throw InputError(fmt::format("{} cannot show field \"{}\", whose cells are not numbers", path_, field.name()));
  }
  const std::array<double, 3> spacing = spacing_in_3d(options.spacing, fields_.front().info().dimensions, path_);
  ProcessGroup& group = processes_of(fields_.front());
  group.collectively("TimeSeries", [&] {
    group.agree([&] {
      if (group.rank() != 0) return;
      index_.emplace(path_, spacing);
      std::vector<double> times(frames_);  // all first, so that a missing frame leaves the old list whole
      for (int frame = 0; frame < frames_; ++frame) times[frame] = time_of_frame(frame_path(frame), fields_);
      for (int frame = 0; frame < frames_; ++frame) list(frame, times[frame]);
    });
  });
}

void TimeSeries::save(double time) {
  if (!std::isfinite(time)) throw InputError(fmt::format("a frame of {} cannot be at time {}", path_, time));
  ProcessGroup& group = processes_of(fields_.front());
  group.collectively("TimeSeries::save", [&] {
    std::optional<Hdf5Writer> file;
    std::vector<ArrayWriter*> datasets;
    group.agree([&] {
      if (!index_) return;
      file.emplace(frame_path(frames_));
      file->add_attribute("version", frame_version);
      file->add_attribute("time", time);
      for (const AnyField& field : fields_) datasets.push_back(&file->add_dataset(field.name(), field.info()));
    });
    for (std::size_t number = 0; number < fields_.size(); ++number) {
      fields_[number].visit([&](const Box<3>& slab, const void* cells) { datasets[number]->write(slab, cells); });
    }
    group.agree([&] {
      if (!file) return;
      file->commit();
      list(frames_, time);
    });
  });
  ++frames_;
}

std::string TimeSeries::frame_path(int frame) const {
  return std::filesystem::path(path_).replace_extension(fmt::format("{:06}.h5", frame));
}

void TimeSeries::list(int frame, double time) {
  std::vector<XdmfSeries::Array> arrays;
  arrays.reserve(fields_.size());
  for (const AnyField& field : fields_) arrays.push_back({field.name(), frame_path(frame), field.name(), field.info()});
  index_->add_step(time, arrays);
}

}  // namespace yoke
