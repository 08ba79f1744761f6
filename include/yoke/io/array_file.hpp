#pragma once

#include <optional>
#include <string>

#include <yoke/io/hdf5.hpp>
#include <yoke/io/npy.hpp>

namespace yoke {

/// A new file of one array: HDF5 if `path` ends in .h5 or .hdf5 or is "FILE.h5:/dataset", and .npy if it ends in .npy
/// or has no ending. Other names are refused. It appears on `commit` or not at all.
class ArrayFile {
 public:
  /// `name` is the dataset's, unless `path` gives one. Throws InputError if the file cannot be written.
  ArrayFile(const std::string& path, const ArrayInfo& info, const std::string& name);

  /// The file that the constructor would write.
  static Target target_of(const std::string& path, const std::string& name);

  void write(const Box<3>& box, const void* cells) { writer_->write(box, cells); }
  /// Finishes writing, and returns the temporary file for the caller to commit.
  OutputFile& finish() { return npy_ ? npy_->finish() : hdf5_->finish(); }
  void commit() { finish().commit(); }

 private:
  std::optional<NpyWriter> npy_;
  std::optional<Hdf5Writer> hdf5_;
  ArrayWriter* writer_ = nullptr;
};

}  // namespace yoke
