#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/io/output_file.hpp>

#include "io/links.hpp"
#include "io/system_error.hpp"

namespace yoke {
namespace {

namespace fs = std::filesystem;
using detail::cannot;
using detail::File;

struct Unfinished {
  std::mutex mutex;
  std::set<std::string> paths;
};

Unfinished& unfinished() {
  static Unfinished& instance = []() -> Unfinished& {
    std::at_quick_exit([] {
      unfinished().mutex.lock();  // never unlocked, so that no thread makes another file now
      for (const std::string& path : unfinished().paths) unlink(path.c_str());
    });
    return *new Unfinished;  // never destroyed: static objects may still hold files
  }();
  return instance;
}

/// Takes the lock that marks a temporary file as in use. A writer holds it until it closes the file or dies. Returns
/// errno, or zero.
int lock(const File& file) {
  const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(file.descriptor(), F_OFD_SETLK, &whole) == 0 ? 0 : errno;
}

bool is_named(const File& file, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

void remove_if_abandoned(const std::string& path) {
  const File file(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), path);
  if (lock(file) == 0 && is_named(file, path)) unlink(path.c_str());
}

}  // namespace

OutputFile::OutputFile(const Target& target) {
  check_target(target);
  const std::string& path = target.path;
  const fs::path place = detail::follow_links(path);
  target_ = place;
  const std::string stem = place.filename().string().substr(0, 200);  // leaves room within NAME_MAX

  const std::scoped_lock guard(unfinished().mutex);
  for (int attempt = 0;; ++attempt) {
    temporary_ = place.parent_path() / fmt::format(".{}.{}.partial", stem, attempt);
    remove_if_abandoned(temporary_);
    const int descriptor = open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) throw InputError(cannot("write", path));
    file_ = File(descriptor, path);
    // Before the lock is taken, another process may have removed the file as abandoned; if so, try the next name. On a
    // file system without locks, no process removes it.
    if (lock(file_) != EAGAIN && is_named(file_, temporary_)) break;
  }
  // A failure is ignored, since some file systems have no permissions.
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(file_.descriptor(), old.st_mode & ACCESSPERMS);
  unfinished().paths.insert(temporary_);
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      file_(std::move(other.file_)),
      appended_(other.appended_) {}

OutputFile::~OutputFile() {
  if (temporary_.empty()) return;
  const std::scoped_lock guard(unfinished().mutex);
  if (is_named(file_, temporary_)) unlink(temporary_.c_str());
  unfinished().paths.erase(temporary_);
}

void OutputFile::append(std::string_view bytes) {
  file_.write_at(appended_, std::as_bytes(std::span(bytes)));
  appended_ += std::ssize(bytes);
}

void OutputFile::commit() { commit_together(std::array{this}); }

void OutputFile::commit_together(std::span<OutputFile* const> files) {
  for (const OutputFile* each : files) {
    each->file_.sync();
    check_target({each->target_});  // a folder may have taken its name meanwhile
  }
  {
    const std::scoped_lock guard(unfinished().mutex);  // so that no signal ends the process between two renames
    for (const OutputFile* each : files) {
      if (is_named(each->file_, each->temporary_)) continue;
      throw InputError(fmt::format("cannot write {}: its draft was removed", each->path()));
    }
    for (OutputFile* each : files) {
      if (std::rename(each->temporary_.c_str(), each->target_.c_str()) != 0) {
        throw InputError(cannot("write", each->path()));
      }
      unfinished().paths.erase(std::exchange(each->temporary_, {}));
    }
  }
  for (OutputFile* each : files) {
    each->file_ = File(-1, each->path());
    // This makes the rename itself last through a power cut, where the file system allows it.
    const File folder(open(fs::path(each->target_).parent_path().c_str(), O_RDONLY | O_CLOEXEC), each->path());
    fsync(folder.descriptor());
  }
}

}  // namespace yoke
