#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/io/array.hpp>
#include <yoke/io/hdf5.hpp>

#include "io/file_format.hpp"
#include "io/npy_format.hpp"

namespace yoke {
namespace {

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

/// The position of the colon that separates a file's name from its dataset, or npos. Either name may itself hold
/// colons.
std::size_t find_separator(const std::string& path) {
  if (exists(path)) return std::string::npos;
  for (std::size_t at = path.rfind(':'); at != std::string::npos && at > 0; at = path.rfind(':', at - 1)) {
    if (exists(path.substr(0, at))) return at;
  }
  return path.rfind(":/");
}

bool is_cut_within_npy_magic(const detail::File& file) {
  std::string start(std::min<std::size_t>(file.size(), detail::npy_magic.size()), ' ');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  return detail::npy_magic.starts_with(start);
}

}  // namespace

std::unique_ptr<ArrayReader> open_array(const std::string& path, LastAxis last_axis) {
  if (const std::size_t at = find_separator(path); at != std::string::npos) {
    return Hdf5Reader(path.substr(0, at)).open(path.substr(at + 1), last_axis);
  }
  detail::File file = detail::File::open_to_read(path);
  const std::optional<detail::FileFormat> format = detail::format_of(file);
  if (format == detail::npy_format) return detail::open_npy(std::move(file), last_axis);
  if (format == detail::hdf5_format) return Hdf5Reader(path).open(last_axis);
  if (is_cut_within_npy_magic(file)) {
    throw InputError(fmt::format("{} is {}", path, file.size() == 0 ? "empty" : "truncated"));
  }
  const auto [what, remedy] = format.value_or(detail::FileFormat{"neither a .npy nor an HDF5 file"});
  throw InputError(fmt::format("{} is {}; {}", path, what, remedy.empty() ? "save the array with numpy.save" : remedy));
}

}  // namespace yoke
