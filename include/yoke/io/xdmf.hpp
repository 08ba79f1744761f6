#pragma once

#include <array>
#include <string>
#include <vector>

#include <yoke/io/array.hpp>

namespace yoke {

/// An XDMF file, which lets ParaView and VisIt open HDF5 datasets as a time series on a regular grid.
class XdmfSeries {
 public:
  struct Array {
    std::string name;     ///< What the viewer calls it.
    std::string file;     ///< The HDF5 file, named as it was to Hdf5Writer.
    std::string dataset;  ///< Of numbers.
    ArrayInfo info;
  };

  /// `spacing` is the distance between cells along z, y and x. Throws InputError if `path` cannot be written.
  explicit XdmfSeries(std::string path, const std::array<double, 3>& spacing = {1, 1, 1});

  /// Adds arrays of one shape and replaces the file, which is therefore valid whenever the run ends.
  void add_step(double time, const std::vector<Array>& arrays);

 private:
  std::string path_;
  std::array<double, 3> spacing_;
  std::string steps_;
};

}  // namespace yoke
