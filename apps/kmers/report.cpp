#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "kmers/report.hpp"

namespace yoke::apps {

Spectrum spectrum_of(KmerCounts& counts, ProcessGroup& processes) {
  Spectrum mine;
  counts.visit_local([&](std::span<const std::uint64_t> /*kmers*/, std::span<const std::uint64_t> numbers) {
    mine.distinct += numbers.size();
    for (const std::uint64_t count : numbers) {
      mine.total += count;
      mine.max_count = std::max(mine.max_count, count);
      ++mine.kmers_seen[std::min(count, Spectrum::last_bin)];
    }
  });
  Spectrum all;
  for (const Spectrum& part : processes.all_gather_values<Spectrum>({&mine, 1})) {
    all.total += part.total;
    all.distinct += part.distinct;
    all.max_count = std::max(all.max_count, part.max_count);
    std::ranges::transform(all.kmers_seen, part.kmers_seen, all.kmers_seen.begin(), std::plus());
  }
  return all;
}

std::string histogram_lines(const Spectrum& spectrum) {
  std::string text;
  for (std::size_t count = 1; count <= Spectrum::last_bin; ++count) {
    if (spectrum.kmers_seen[count] > 0) text += fmt::format("{} {}\n", count, spectrum.kmers_seen[count]);
  }
  return text;
}

std::string dump_lines(std::span<const std::uint64_t> kmers, std::span<const std::uint64_t> counts, int k) {
  std::string text;
  std::array<char, KmerOptions::longest + 22> line{};
  line[k] = ' ';
  for (std::size_t i = 0; i < kmers.size(); ++i) {
    for (int base = 0; base < k; ++base) line[base] = "ACGT"[kmers[i] >> 2 * (k - 1 - base) & 3];
    text.append(line.data(), std::to_chars(&line[k + 1], line.end(), counts[i]).ptr) += '\n';
  }
  return text;
}

}  // namespace yoke::apps
