#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace yoke::detail {

/// Owns a file descriptor. Error messages call the file `name`; a temporary file goes by the name of its target.
class File {
 public:
  File() = default;
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  /// Throws InputError unless `path` is a regular file that can be read.
  static File open_to_read(const std::string& path);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t size() const;

  void read_at(std::int64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::int64_t offset, std::span<const std::byte> bytes) const;
  /// Grows the file to `size` and allocates its disk space now, so that later writes cannot fail on a full disk.
  void reserve(std::int64_t size) const;
  /// Returns once all that was written is on the disk.
  void sync() const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

}  // namespace yoke::detail
