#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <yoke/core/error.hpp>
#include <yoke/core/size.hpp>
#include <yoke/io/detail/file.hpp>

#include "io/system_error.hpp"

namespace yoke::detail {
namespace {

struct stat status_of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) throw Error(cannot("examine", file.name()));
  return status;
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::open_to_read(const std::string& path) {
  // O_NONBLOCK, because opening a pipe would block before it could be refused below.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw InputError(cannot("read", path));
  File file(descriptor, path);
  const mode_t mode = status_of(file).st_mode;
  if (S_ISDIR(mode)) throw InputError(cannot("read", path, EISDIR));
  if (!S_ISREG(mode))
    throw InputError(fmt::format("cannot read {}: it is a pipe or a device; save it to a file", path));
  return file;
}

std::int64_t File::size() const { return status_of(*this).st_size; }

void File::read_at(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, bytes.data(), bytes.size(), offset));
    if (count < 0) throw InputError(cannot("read", name_));
    if (count == 0) throw InputError(fmt::format("{} is truncated: it ends after {} bytes", name_, size()));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::write_at(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (count < 0) throw InputError(cannot("write", name_));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::reserve(std::int64_t size) const {
  const std::int64_t old_size = this->size();
  if (size <= old_size) return;
  int result = TEMP_FAILURE_RETRY(fallocate(descriptor_, 0, old_size, size - old_size));
  if (result != 0 && errno == EOPNOTSUPP) result = ftruncate(descriptor_, size);
  if (result != 0) throw InputError(cannot("write", name_) + fmt::format(" (it needs {})", format_bytes(size)));
}

void File::sync() const {
  if (fsync(descriptor_) != 0) throw InputError(cannot("write", name_));
}

}  // namespace yoke::detail
