#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include <fmt/core.h>

#include <yoke/core/notice.hpp>
#include <yoke/io/output_file.hpp>
#include <yoke/tune/cache.hpp>

#include "core/stable_hash.hpp"
#include "tune/cache_folder.hpp"
#include "tune/entry_json.hpp"

namespace yoke {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t hash_digits = 16;

std::string hash_of(std::span<const KeyPart> key) {
  detail::StableHash hash;
  for (const KeyPart& part : key)
    hash.add(fmt::format("{}:{}{}:{}", part.name.size(), part.name, part.value.size(), part.value));
  return fmt::format("{:0{}x}", hash.value(), hash_digits);
}

bool is_hash(const std::string& name) {
  return name.size() == hash_digits && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_entry(const fs::path& path) { return path.extension() == ".json" && is_hash(path.stem()); }

bool is_draft(const fs::path& path) {
  return path.extension() == ".partial" && is_hash(path.filename().string().substr(1, hash_digits));
}

/// Sorted. Another job may remove the folder at any time.
std::vector<fs::path> contents(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); each != fs::directory_iterator(); each.increment(error))
    paths.push_back(each->path());
  if (error && error != std::errc::no_such_file_or_directory)
    notice(fmt::format("cannot read the tuning cache {}: {}", folder.string(), error.message()));
  std::ranges::sort(paths);
  return paths;
}

std::vector<fs::path> problem_folders(const std::string& cache) {
  if (cache.empty()) return {};
  std::vector<fs::path> folders = contents(fs::path(cache) / "tuning");
  std::erase_if(folders, [](const fs::path& folder) { return !is_hash(folder.filename()); });
  return folders;
}

/// None if there is no such file. Throws InputError if it cannot be used.
std::optional<Tuning> read_entry(const fs::path& path) {
  constexpr std::uintmax_t most_bytes = 64 << 20;
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);  // fails for a pipe, which would block the run
  if (error == std::errc::no_such_file_or_directory) return std::nullopt;
  if (error) throw InputError(error.message());
  if (bytes > most_bytes) throw InputError("it is larger than any entry");
  std::ifstream file(path);
  if (!file) throw InputError(std::generic_category().message(errno));
  std::string text;
  std::getline(file, text, '\0');  // to the end, since another job may have replaced it by a longer one
  return detail::entry_from_json(text);
}

std::optional<Tuning> read_or_warn(const fs::path& path) {
  try {
    return read_entry(path);
  } catch (const InputError& error) {
    notice(fmt::format("ignoring the tuning in {}: {}", path.string(), error.what()));
    return std::nullopt;
  }
}

bool is_newer(const fs::path& path) {
  try {
    read_entry(path);
    return false;
  } catch (const InputError& error) {
    return dynamic_cast<const detail::NewerEntry*>(&error) != nullptr;
  }
}

}  // namespace

std::string tuning_cache_folder() {
  for (const auto& [name, below] :
       {std::pair{"YOKE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/yoke"}, {"HOME", "/.cache/yoke"}}) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return std::string(value) + below;
  }
  return "";
}

std::vector<TuningEntry> list_tuning_cache(const std::string& folder) {
  std::vector<TuningEntry> entries;
  for (const fs::path& problem : problem_folders(folder)) {
    for (const fs::path& path : contents(problem)) {
      if (!is_entry(path)) continue;
      if (std::optional<Tuning> tuning = read_or_warn(path)) entries.push_back({path, *std::move(tuning)});
    }
  }
  return entries;
}

std::size_t clear_tuning_cache(const std::string& folder) {
  std::size_t removed = 0;
  for (const fs::path& problem : problem_folders(folder)) {
    std::error_code error;
    for (const fs::path& path : contents(problem)) {
      if (!is_entry(path) && !is_draft(path)) continue;
      if (fs::remove(path, error) && is_entry(path)) ++removed;
      if (error) throw Error(fmt::format("cannot remove {}: {}", path.string(), error.message()));
    }
    if (fs::is_directory(problem, error)) fs::remove(problem, error);  // it stays if anything else is in it
  }
  return removed;
}

namespace detail {

CacheFolder::CacheFolder(const std::string& cache, std::span<const KeyPart> problem) {
  if (!cache.empty()) folder_ = fs::path(cache) / "tuning" / hash_of(problem);
}

fs::path CacheFolder::path_of(std::span<const KeyPart> key) const { return folder_ / (hash_of(key) + ".json"); }

bool CacheFolder::exists() const {
  std::error_code unreadable;
  return fs::is_directory(folder_, unreadable);
}

std::optional<Tuning> CacheFolder::load(const std::vector<KeyPart>& key) const {
  std::optional<Tuning> tuning = read_or_warn(path_of(key));
  if (!tuning || tuning->key == key) return tuning;
  notice(fmt::format("ignoring the tuning in {}: it has another key", path_of(key).string()));
  return std::nullopt;
}

void CacheFolder::store(const Tuning& tuning) const {
  try {
    if (folder_.empty()) throw Error("there is no cache folder; set YOKE_CACHE_DIR");
    const fs::path path = path_of(tuning.key);
    if (is_newer(path)) throw Error(fmt::format("{} is from a newer yoke", path.string()));
    std::error_code error;
    fs::create_directories(folder_, error);
    if (error) throw Error(fmt::format("cannot make {}: {}", folder_.string(), error.message()));
    OutputFile file(path);
    file.append(entry_to_json(tuning));
    file.commit();
  } catch (const std::runtime_error& error) {
    notice(fmt::format("the tuning is not saved: {}", error.what()));
  }
}

}  // namespace detail
}  // namespace yoke
