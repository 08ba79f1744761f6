#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/io/array.hpp>
#include <yoke/io/hdf5.hpp>

#include "io/hdf5_library.hpp"
#include "io/npy_format.hpp"

namespace yoke {
namespace {

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

/// The colon that parts a file from its dataset, if any. Either name may hold colons of its own.
std::size_t find_separator(const std::string& path) {
  if (exists(path)) return std::string::npos;
  for (std::size_t at = path.rfind(':'); at != std::string::npos && at > 0; at = path.rfind(':', at - 1)) {
    if (exists(path.substr(0, at))) return at;
  }
  return path.rfind(":/");
}

const char* what_it_is(std::string_view start) {
  if (start.empty()) return "empty";
  if (detail::npy_magic.starts_with(start)) return "truncated";
  if (start.starts_with("PK")) return "a .npz or zip archive; save one array with numpy.save";
  if (start.starts_with('\x80')) return "a Python pickle; save the array with numpy.save";
  if (start.starts_with("\x1f\x8b")) return "compressed; unpack it with gunzip";
  return "neither a .npy nor an HDF5 file; save the array with numpy.save";
}

}  // namespace

std::unique_ptr<ArrayReader> open_array(const std::string& path) {
  if (const std::size_t at = find_separator(path); at != std::string::npos) {
    return Hdf5Reader(path.substr(0, at)).open(path.substr(at + 1));
  }
  detail::File file = detail::File::open_to_read(path);
  std::string start(std::min<std::size_t>(file.size(), detail::npy_magic.size()), ' ');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  if (start == detail::npy_magic) return detail::open_npy(std::move(file));
  if (detail::hdf5::is_hdf5(path)) return Hdf5Reader(path).open();
  throw InputError(fmt::format("{} is {}", path, what_it_is(start)));
}

}  // namespace yoke
