#include <algorithm>
#include <random>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/size.hpp>

#include "comm/pattern.hpp"

namespace yoke::detail {
namespace {

using Word = std::uint64_t;

/// Always odd, so that it never equals zero or the poison word.
constexpr Word pattern(Word seed, std::size_t index) { return (((seed + index) * 0x9E3779B97F4A7C15) << 1) | 1; }

}  // namespace

Word fresh_seed() {
  thread_local std::mt19937_64 random(std::random_device{}());
  return random();
}

void fill_pattern(std::span<Word> words, Word seed) {
  for (std::size_t index = 0; index < words.size(); ++index) words[index] = pattern(seed, index);
}

std::string describe_damage(std::span<const Word> words, Word seed) {
  std::size_t first = 0;
  while (first < words.size() && words[first] == pattern(seed, first)) ++first;
  if (first == words.size()) return "";

  std::size_t wrong = 0;
  for (std::size_t index = first; index < words.size(); ++index) wrong += words[index] != pattern(seed, index) ? 1 : 0;
  const auto all_wrong_are = [&](Word value) { return std::cmp_equal(std::ranges::count(words, value), wrong); };
  std::string_view fate = "arrived wrong";
  if (all_wrong_are(poison_word)) fate = "never arrived";
  if (all_wrong_are(0)) fate = "arrived as zeros";
  return fmt::format("{} of {} {}, from byte {} on", format_bytes(wrong * sizeof(Word)),
                     format_bytes(words.size_bytes()), fate, first * sizeof(Word));
}

}  // namespace yoke::detail
