#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <yoke/io/detail/file.hpp>
#include <yoke/io/target.hpp>

namespace yoke {

/// A file that appears whole or not at all. It is written under a hidden name beside its target, and `commit` renames
/// it into place. Destruction or `std::quick_exit` before that removes it, and the next output to the same target
/// removes what a killed process left.
class OutputFile {
 public:
  /// Throws InputError if `check_target` does, so make the file before the work that fills it. A symbolic link
  /// stays a link, and a file that is replaced keeps its permissions.
  explicit OutputFile(const Target& target);
  explicit OutputFile(const std::string& path) : OutputFile(Target{path}) {}
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& path() const { return file_.name(); }
  /// The absolute path that the file has until `commit`, for libraries that open it themselves.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }
  [[nodiscard]] const detail::File& file() const { return file_; }

  /// Unbuffered, so pass large pieces.
  void append(std::string_view bytes);
  void commit();
  /// Commits several files. None is renamed until all of them are on the disk.
  static void commit_together(std::span<OutputFile* const> files);

 private:
  std::string target_;
  std::string temporary_;
  detail::File file_;
  std::int64_t appended_ = 0;
};

}  // namespace yoke
