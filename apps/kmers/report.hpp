#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "kmers/count.hpp"

namespace yoke::apps {

struct Spectrum {
  static constexpr std::uint64_t last_bin = 10001;  ///< takes all higher counts too, as in `jellyfish histo`

  std::uint64_t total = 0;
  std::uint64_t distinct = 0;
  std::uint64_t max_count = 0;
  std::array<std::uint64_t, last_bin + 1> kmers_seen{};  ///< the number of distinct k-mers with each count
};

/// The spectrum of the whole team's counts. All ranks call this, and get the same result.
Spectrum spectrum_of(KmerCounts& counts, ProcessGroup& processes);

std::string histogram_lines(const Spectrum& spectrum);
std::string dump_lines(std::span<const std::uint64_t> kmers, std::span<const std::uint64_t> counts, int k);

}  // namespace yoke::apps
