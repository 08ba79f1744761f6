#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <yoke/core/error.hpp>
#include <yoke/io/detail/file.hpp>
#include <yoke/io/same_files.hpp>

#include "runtime/host.hpp"

namespace yoke {
namespace {

/// As statfs names NFS, Lustre, GPFS, BeeGFS, CephFS, PanFS and WekaFS.
constexpr std::array<std::uint32_t, 7> network_file_systems{0x6969,     0x0bd00bd0, 0x47504653, 0x19830326,
                                                            0x00c36400, 0xaad7aaea, 0x18031977};

/// A text that is equal on two ranks only if they see the very same file. Empty unless it is a regular file.
std::string identity_of(const std::string& path) {
  struct stat file{};
  struct statfs system{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || statfs(path.c_str(), &system) != 0) return "";
  const bool is_shared = std::ranges::count(network_file_systems, static_cast<std::uint32_t>(system.f_type)) > 0;
  return fmt::format("{} {} {} {}.{}", is_shared ? "" : fmt::format("{} {}", detail::host_name(), file.st_dev),
                     file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

bool agree_where_given(const std::vector<std::string>& texts) {
  const std::string longest = std::ranges::max(texts, {}, &std::string::size);
  return std::ranges::all_of(texts, [&](const std::string& text) { return text.empty() || text == longest; });
}

/// The ranks compare a piece at a time, so that none waits long for another.
bool are_equal_copies(ProcessGroup& processes, const std::string& path) {
  detail::File file;
  processes.agree([&] {
    if (!identity_of(path).empty()) file = detail::File::open_to_read(path);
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

}  // namespace yoke
