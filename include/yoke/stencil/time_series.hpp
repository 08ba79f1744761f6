#pragma once

#include <optional>
#include <string>
#include <vector>

#include <yoke/io/xdmf.hpp>
#include <yoke/stencil/field.hpp>

namespace yoke {

struct TimeSeriesOptions {
  /// The distance between cells along each axis, slowest first; 1 if empty.
  std::vector<double> spacing;
  /// For a run that continues from a checkpoint: how many frames of the earlier run stay in the series.
  int kept_frames = 0;
};

/// Frames of some fields, for ParaView, VisIt and h5py: "run.xdmf" lists the HDF5 files "run.000000.h5" and so on. It
/// is valid whenever the run ends. Its members are collective, and the first rank writes.
class TimeSeries {
 public:
  /// The fields hold numbers, and are on one grid. Throws InputError if `path` cannot be written.
  TimeSeries(std::string path, std::vector<AnyField> fields, const TimeSeriesOptions& options = {});

  /// Adds the fields as they are now.
  void save(double time);
  [[nodiscard]] int frames() const { return frames_; }

 private:
  [[nodiscard]] std::string frame_path(int frame) const;
  void list(int frame, double time);

  std::string path_;
  std::vector<AnyField> fields_;
  std::optional<XdmfSeries> index_;  ///< on the first rank
  int frames_;
};

}  // namespace yoke
