#pragma once

// What a file is by its contents, and what its name says that it is.

#include <optional>
#include <string>
#include <string_view>

#include <yoke/io/detail/file.hpp>

namespace yoke::detail {

struct FileFormat {
  std::string_view name;      ///< completes "u.dat is ..."
  std::string_view to_array;  ///< how to convert it to an array that yoke reads, if there is a usual way

  friend bool operator==(const FileFormat&, const FileFormat&) = default;
};

inline constexpr FileFormat npy_format{"a .npy file"};
inline constexpr FileFormat hdf5_format{"an HDF5 file"};
inline constexpr FileFormat png_format{"a PNG picture"};
inline constexpr FileFormat svg_format{"an SVG drawing"};
inline constexpr FileFormat xdmf_format{"an XDMF file"};
inline constexpr FileFormat json_format{"a JSON file"};

/// Nothing for plain text, and for formats that yoke does not know.
std::optional<FileFormat> format_of(const File& file);

/// Converts only ASCII letters.
std::string lower_case(std::string text);

/// The file's name from its last dot on, in lower case. Empty if it has no dot.
std::string ending_of(const std::string& path);

}  // namespace yoke::detail
