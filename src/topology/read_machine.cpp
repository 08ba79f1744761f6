#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/format.h>

#include <yoke/core/error.hpp>
#include <yoke/topology/machine.hpp>

#include "topology/formats.hpp"

namespace yoke {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{16} << 20;

Machine parse_any_format(std::string_view text) {
  if (text.size() > max_file_bytes) throw InputError("a topology may have at most 16 MiB");
  return detail::parse_machine_json(text);
}

}  // namespace

Machine parse_machine(std::string_view text, std::string_view source) {
  try {
    return parse_any_format(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
}

Machine read_machine(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  // In pieces, because a pipe does not tell its size and may never end.
  for (std::array<char, 1 << 16> piece{}; file && text.size() <= max_file_bytes;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), file.gcount());
  }
  if (!file && !file.eof()) {
    throw InputError(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  }
  return parse_machine(text, path);
}

}  // namespace yoke
