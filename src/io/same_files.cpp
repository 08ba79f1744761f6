#include <algorithm>
#include <functional>

#include <fmt/core.h>
#include <sys/stat.h>

#include <yoke/core/error.hpp>
#include <yoke/io/detail/file.hpp>
#include <yoke/io/detail/same_files.hpp>

namespace yoke::detail {
namespace {

/// Hosts number a shared file system differently, so the device is left out. Empty unless it is a regular file.
std::string identity_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

bool agree_where_given(const std::vector<std::string>& texts) {
  const std::string longest = std::ranges::max(texts, {}, &std::string::size);
  return std::ranges::all_of(texts, [&](const std::string& text) { return text.empty() || text == longest; });
}

/// The ranks compare a piece at a time, so that none waits long for another.
bool are_equal_copies(ProcessGroup& processes, const std::string& path) {
  File file;
  processes.agree([&] {
    if (!identity_of(path).empty()) file = File::open_to_read(path);
  });
  const std::int64_t size = file.descriptor() < 0 ? -1 : file.size();
  const std::int64_t longest = std::ranges::max(processes.all_gather_values<std::int64_t>({&size, 1}));
  constexpr std::int64_t piece_bytes = 16 << 20;
  std::string piece;
  for (std::int64_t first = 0; first < longest; first += piece_bytes) {
    piece.resize(std::clamp<std::int64_t>(size - first, 0, piece_bytes));
    processes.agree([&] { file.read_at(first, std::as_writable_bytes(std::span(piece))); });
    if (!agree_where_given(processes.all_gather_text(size < 0 ? "" : std::to_string(std::hash<std::string>{}(piece)))))
      return false;
  }
  return true;
}

}  // namespace

void require_same_files(ProcessGroup& processes, const std::vector<std::string>& paths) {
  if (processes.size() == 1) return;
  processes.collectively("comparing the ranks' inputs", [&] {
    const std::size_t count = paths.size();
    const auto [fewest, most] = std::ranges::minmax(processes.all_gather_values<std::size_t>({&count, 1}));
    for (std::size_t number = 0; number < most; ++number) {
      const std::string path = number < count ? paths[number] : "";
      if (number < fewest &&
          (agree_where_given(processes.all_gather_text(identity_of(path))) || are_equal_copies(processes, path)))
        continue;
      throw InputError(
          fmt::format("{} is not the same on all ranks, which each take a part of one input; to run each process by "
                      "itself, set YOKE_ALONE=1",
                      std::ranges::max(processes.all_gather_text(path), {}, &std::string::size)));
    }
  });
}

}  // namespace yoke::detail
