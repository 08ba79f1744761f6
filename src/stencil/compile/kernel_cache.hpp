#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace yoke::detail {

/// Compiled kernels on disk: `<cache>/kernels/<hash of the key>.kernel`.
///
/// An entry holds its whole key and a checksum, so a hash collision or a damaged file is just a miss. Entries are
/// renamed into place, so ranks and jobs can share the folder without a lock. Failures are never reported as errors.
class KernelCache {
 public:
  /// With an empty folder there is no cache.
  explicit KernelCache(const std::string& cache, std::uintmax_t most_bytes = std::uintmax_t{256} << 20);

  [[nodiscard]] std::optional<std::string> load(const std::string& key) const;
  /// Stores an entry, and then removes the least recently used ones until the rest fit.
  void store(const std::string& key, const std::string& code) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace yoke::detail
