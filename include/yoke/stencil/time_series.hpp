#pragma once

#include <optional>
#include <string>
#include <vector>

#include <yoke/io/target.hpp>
#include <yoke/io/xdmf.hpp>
#include <yoke/stencil/field.hpp>

namespace yoke {

struct TimeSeriesOptions {
  /// The distance between cells along each axis, slowest first; 1 if empty.
  std::vector<double> spacing;
  /// How many frames of an earlier run to keep: those up to its checkpoint, or 0 to start afresh. Later frames are
  /// replaced. If this is not set, an existing series is refused.
  std::optional<int> kept_frames;
};

/// Frames of some fields, for ParaView, VisIt and h5py: "run.xdmf" lists the HDF5 files "run.000000.h5" and so on. The
/// series stays readable even if the run is interrupted. The member functions are collective, and the first rank
/// writes.
class TimeSeries {
 public:
  /// The fields hold numbers or arrays of them, and are on one grid. Throws InputError if `path` cannot be written.
  TimeSeries(std::string path, std::vector<AnyField> fields, const TimeSeriesOptions& options = {});

  /// Adds the fields as they are now.
  void save(double time);
  [[nodiscard]] int frames() const { return frames_; }

 private:
  [[nodiscard]] Target target_of(int frame) const;
  [[nodiscard]] std::vector<XdmfSeries::Array> arrays_of(int frame) const;

  std::string path_;
  std::vector<AnyField> fields_;
  std::optional<XdmfSeries> index_;  ///< on the first rank
  int frames_;
  bool may_replace_;
};

}  // namespace yoke
