#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <yoke/io/array.hpp>
#include <yoke/io/output_file.hpp>

namespace yoke {

/// Writes a .npy file. One process creates it; others that see the same file system may attach and write their own
/// boxes. Each of them commits first, and the creator last.
class NpyWriter final : public ArrayWriter {
 public:
  /// Names the creator's `temporary_path()`.
  struct Attach {
    std::string temporary_path;
  };

  /// Claims the file's space at once. Throws InputError if `path` cannot be written.
  NpyWriter(const std::string& path, const ArrayInfo& info);
  NpyWriter(const Attach& attach, const ArrayInfo& info);

  [[nodiscard]] const std::string& temporary_path() const {
    return output_ ? output_->temporary_path() : attached_.name();
  }

  /// Puts this process's boxes on the disk. For the creator, it also moves the file into place.
  void commit();

 private:
  void write_stored(const Box<3>& box, const std::byte* cells) override;

  std::optional<OutputFile> output_;
  detail::File attached_;
  std::int64_t data_offset_;
};

}  // namespace yoke
