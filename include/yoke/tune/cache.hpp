#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <yoke/tune/tuning.hpp>

namespace yoke {

/// `$YOKE_CACHE_DIR`, else `$XDG_CACHE_HOME/yoke`, else `$HOME/.cache/yoke`. Empty if none of them is set.
std::string tuning_cache_folder();

struct TuningEntry {
  std::string path;
  Tuning tuning;
};

/// In the order of their paths. An entry that cannot be read is left out, with a notice.
std::vector<TuningEntry> list_tuning_cache(const std::string& folder = tuning_cache_folder());

/// Removes all the entries, including damaged ones, and nothing else. Returns their number. Throws Error if one cannot
/// be removed.
std::size_t clear_tuning_cache(const std::string& folder = tuning_cache_folder());

}  // namespace yoke
