#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <yoke/core/deadline.hpp>
#include <yoke/io/output_file.hpp>

#include "bench.hpp"
#include "kmers/count.hpp"

namespace yoke::bench {
namespace {

/// Reads of 150 bases that cover a random genome ten times, with one base in a hundred drawn anew.
void write_reads(OutputFile& file, std::size_t bytes) {
  constexpr std::size_t length = 150;
  std::mt19937_64 random(1);
  std::string genome(bytes / 20, 'A');
  for (char& base : genome) base = "ACGT"[random() % 4];
  std::string text;
  for (std::size_t number = 0; text.size() < bytes; ++number) {
    std::string read = genome.substr(random() % (genome.size() - length), length);
    for (char& base : read) base = random() % 100 == 0 ? "ACGT"[random() % 4] : base;
    text += fmt::format("@read{}\n{}\n+\n{}\n", number, read, std::string(length, 'I'));
  }
  file.append(text);
}

/// Nothing if the program is missing or fails.
std::optional<double> seconds_of(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const Stopwatch watch;
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0) return {};
  if (waitpid(child, &status, 0) != child || status != 0) return {};
  return watch.elapsed().count();
}

}  // namespace

void bench_kmers(const Context& context) {
  const std::size_t bytes = context.quick ? 100'000 : 100'000'000;
  OutputFile reads(std::filesystem::temp_directory_path() / fmt::format("yoke-reads-{}.fq", getpid()));
  write_reads(reads, bytes);  // never committed, so it goes however this ends
  const double megabytes = bytes * 1e-6;

  const Team team = context.first_device();
  const Measured rate = measure([&] {
    const Stopwatch watch;
    apps::KmerCounts counts(team);
    apps::count_kmers(team, {reads.temporary_path()}, {.k = 21, .canonical = true}, counts, [](std::int64_t) {});
    return megabytes / watch.elapsed().count();
  });

  std::vector<Baseline> baselines;
  if (!context.on_gpu()) {
    // jellyfish is told the table's size, and writes nothing.
    const std::string threads = std::to_string(team.local_devices().front().info().processors);
    const std::string output = reads.path() + ".jf";
    const std::optional<double> seconds =
        seconds_of({"jellyfish", "count", "-m", "21", "-C", "-s", std::to_string(bytes / 6), "-t", threads,
                    "--no-write", "-o", output, reads.temporary_path()});
    std::filesystem::remove(output);
    if (seconds) baselines.push_back({"jellyfish count", megabytes / *seconds});
  }
  context.report({fmt::format("canonical 21-mers of {:g} MB of FASTQ", megabytes), rate, "MB/s", baselines});
}

}  // namespace yoke::bench
