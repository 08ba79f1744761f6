#include <algorithm>
#include <fstream>
#include <vector>

#include <fmt/core.h>

#include <yoke/io/output_file.hpp>

#include "core/stable_hash.hpp"
#include "stencil/compile/kernel_cache.hpp"

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t hash_digits = 16;

std::string hash_of(std::string_view text) {
  StableHash hash;
  hash.add(text);
  return fmt::format("{:0{}x}", hash.value(), hash_digits);
}

}  // namespace

KernelCache::KernelCache(const std::string& cache, std::uintmax_t most_bytes) : most_bytes_(most_bytes) {
  if (!cache.empty()) folder_ = fs::path(cache) / "kernels";
}

fs::path KernelCache::path_of(const std::string& key) const { return folder_ / (hash_of(key) + ".kernel"); }

// An entry is its key, a zero, the code's hash, and the code.

std::optional<std::string> KernelCache::load(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);  // fails for a pipe, which would block the run
  const std::size_t code_start = key.size() + 1 + hash_digits;
  if (error || bytes <= code_start || bytes > most_bytes_) return std::nullopt;
  std::string entry(bytes, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), std::ssize(entry));
  std::string code = entry.substr(code_start);
  if (!entry.starts_with(key + '\0' + hash_of(code))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return code;
}

void KernelCache::store(const std::string& key, const std::string& code) const {
  if (folder_.empty()) return;
  try {
    fs::create_directories(folder_);
    OutputFile file(path_of(key));
    file.append(key + '\0' + hash_of(code) + code);
    file.commit();
    trim();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the next run compiles it again
  }
}

void KernelCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code removed;  // another job may remove an entry at any time
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    if (file.path().filename().string().find(".kernel") == std::string::npos) continue;
    const Entry entry{file.last_write_time(removed), file.file_size(removed), file.path()};
    if (!removed) entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes_) fs::remove(entry.path, removed);
  }
}

}  // namespace yoke::detail
