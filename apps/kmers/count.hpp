#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <yoke/table/tables.hpp>

namespace yoke::apps {

/// A k-mer has two bits for each base, the first base highest, so that numbers sort as the letters do.
using KmerCounts = Map<std::uint64_t, std::uint64_t>;

struct KmerOptions {
  static constexpr int longest = 32;

  int k = 21;
  bool canonical = false;
};

/// Adds the k-mers of the files to `counts`, and tells `progress` the bases so far. Every rank reads all the files, and
/// counts its share of each block. Throws InputError if the files hold no k-mer.
void count_kmers(const Team& team, const std::vector<std::string>& paths, const KmerOptions& options,
                 KmerCounts& counts, const std::function<void(std::int64_t bases)>& progress);

}  // namespace yoke::apps
