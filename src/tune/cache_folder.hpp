#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include <yoke/tune/tuning.hpp>

namespace yoke::detail {

/// The entries of one problem: `<cache>/tuning/<hash of the problem>/<hash of the whole key>.json`.
///
/// Each is a file of its own that is renamed into place, so jobs share the cache without waiting for a lock, also over
/// a network. Whatever goes wrong costs a notice.
class CacheFolder {
 public:
  CacheFolder(const std::string& cache, std::span<const KeyPart> problem);

  /// False spares a run the making of the whole key.
  [[nodiscard]] bool exists() const;
  [[nodiscard]] std::optional<Tuning> load(const std::vector<KeyPart>& key) const;
  void store(const Tuning& tuning) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::span<const KeyPart> key) const;

  std::filesystem::path folder_;  ///< empty if there is no cache
};

}  // namespace yoke::detail
