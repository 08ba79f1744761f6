#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include <yoke/core/error.hpp>

#include "io/links.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

bool is_in_proc(const fs::path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

}  // namespace

fs::path follow_links(const std::string& name) {
  fs::path path = fs::absolute(name);
  for (; fs::is_symlink(path); path = path.parent_path() / fs::read_symlink(path)) {
    // /dev/stdout and /dev/fd/N lead into /proc. Replacing the file behind them would lose everything else that is
    // written to that stream.
    if (is_in_proc(path.parent_path()))
      throw InputError(fmt::format("cannot write {}: it stands for an open stream; name a file instead", name));
  }
  return path;
}

}  // namespace yoke::detail
