#pragma once

// What a caller asks of the tuner, and what it answers.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace yoke {

enum class Tune {
  off,        ///< the default candidate; the cache is neither read nor written
  automatic,  ///< the cached choice, else a search if the work is long enough to repay it, else the default
  force,      ///< always a search, whose winner replaces the cached one
};

/// From "off", "auto" or "force". Throws InputError for anything else.
Tune parse_tune(std::string_view text);

struct TuneOptions {
  /// Unless given, that of `YOKE_TUNE` in the environment, else automatic.
  std::optional<Tune> mode;
  double budget_seconds = 2;
  /// The name of a candidate to take, without a search or the cache.
  std::string pin;
  /// Empty for `tuning_cache_folder()`.
  std::string cache_folder;
};

struct KeyPart {
  std::string name;
  std::string value;

  friend bool operator==(const KeyPart&, const KeyPart&) = default;
};

struct CandidateTiming {
  std::string name;
  double seconds = 0;  ///< the median of the samples, each of which is the slowest rank's
  double spread = 0;   ///< their interquartile range, as a share of the median
  int samples = 0;
  std::string rejection;  ///< why it could not win: it failed, gave other bits, was pruned, or time ran out
};

/// An environment variable that selects devices, with its value on one rank. It is informational, and not part of the
/// key.
struct DeviceVariable {
  int rank = 0;
  std::string name;
  std::optional<std::string> value;  ///< none if unset
};

/// A choice, and how it came about. The same on every rank.
struct Tuning {
  enum class Source { off, untuned, tuned, cached, pinned };

  Source source = Source::off;
  std::string choice;
  std::string reason;
  std::vector<KeyPart> key;
  std::vector<DeviceVariable> environment;
  std::vector<CandidateTiming> candidates;
  bool modelled = false;      ///< the timings are those of a simulated machine
  double search_seconds = 0;  ///< how long the search took, even if its result came from the cache
};

/// "off", "default", "tuned", "cached" or "pinned".
std::string_view to_string(Tuning::Source source);
/// The choice, the candidates' timings and the key's parts, a line each.
std::string to_string(const Tuning& tuning);

}  // namespace yoke
