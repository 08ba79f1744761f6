#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include <yoke/tune/tuning.hpp>

namespace yoke::detail {

/// The entries of one problem: `<cache>/tuning/<hash of the problem>/<hash of the whole key>.json`.
///
/// Each entry is a separate file that is renamed into place, so jobs can share the cache without a lock, even over a
/// network. Any failure gives a notice, and is not an error.
class CacheFolder {
 public:
  CacheFolder(const std::string& cache, std::span<const KeyPart> problem);

  /// Whether anything is cached for this problem. If not, a run can skip making the whole key, which is slow.
  [[nodiscard]] bool exists() const;
  [[nodiscard]] std::optional<Tuning> load(const std::vector<KeyPart>& key) const;
  void store(const Tuning& tuning) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::span<const KeyPart> key) const;

  std::filesystem::path folder_;  ///< empty if there is no cache
};

}  // namespace yoke::detail
