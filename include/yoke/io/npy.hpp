#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <yoke/io/array.hpp>
#include <yoke/io/output_file.hpp>

namespace yoke {

/// Writes a .npy file from one process.
class NpyWriter final : public ArrayWriter {
 public:
  /// Claims the file's space at once. Throws InputError if `path` cannot be written.
  NpyWriter(const std::string& path, const ArrayInfo& info);

  /// Finishes writing, and returns the temporary file for the caller to commit.
  OutputFile& finish() { return output_; }
  /// Moves the file into place.
  void commit() { output_.commit(); }

 private:
  void write_stored(const Box<3>& box, const std::byte* cells) override;

  OutputFile output_;
  std::int64_t data_offset_;
};

}  // namespace yoke
