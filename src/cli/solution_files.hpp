#pragma once

#include <optional>

#include <yoke/comm/process_group.hpp>
#include <yoke/io/array_file.hpp>
#include <yoke/io/picture.hpp>

namespace yoke::cli {

/// Whether both lead to one file. `array_path` may go on to name a dataset.
bool same_file(const std::string& array_path, const std::string& path);

/// The array and the picture that a solver was asked for, if any. The first rank writes them. They are opened before
/// the solve, so that a file that cannot be written costs no time.
class SolutionFiles {
 public:
  /// Collective.
  SolutionFiles(ProcessGroup& group, const std::string& array_path, const std::string& image_path,
                const ArrayInfo& info);

  [[nodiscard]] bool wanted() const { return wanted_; }
  /// Does nothing on the other ranks.
  void write(const Box<3>& box, const void* cells);
  /// Collective.
  void commit();

 private:
  ProcessGroup& group_;
  ArrayInfo info_;
  bool wanted_;
  std::optional<ArrayFile> array_;
  std::optional<OutputFile> image_;
  std::optional<Picture> picture_;
};

}  // namespace yoke::cli
