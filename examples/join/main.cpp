// A hash join: which 21-letter pieces of some reads occur in a genome, and where.
//
//     [mpirun -n 4] join GENOME READS [DEVICES]
//
// Each file is plain text with one sequence on each line. These make them from FASTA and FASTQ:
//
//     zcat genome.fa.gz | grep -v '>' | tr -d '\n' > genome.txt
//     zcat reads.fq.gz | awk 'NR % 4 == 2' > reads.txt

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/core/error.hpp>
#include <yoke/table.hpp>

namespace {

/// Each piece of a file as a number, the same for both strands, and where in the file it ends.
struct Relation {
  std::vector<std::uint64_t> keys;
  std::vector<std::uint64_t> places;
};

/// This rank's share of the rows.
Relation read_pieces(const std::string& path, const yoke::ProcessGroup& ranks) {
  constexpr int length = 21;
  std::ifstream file(path);
  if (!file) throw yoke::InputError("cannot read " + path);
  Relation pieces;
  std::uint64_t forward = 0;
  std::uint64_t reverse = 0;
  std::int64_t run = 0;
  std::int64_t place = 0;
  for (char letter = 0; file.get(letter); ++place) {
    const std::uint64_t code = std::string_view("ACGTacgt").find(letter);
    run = code == std::string_view::npos ? 0 : run + 1;
    forward = (forward << 2 | code % 4) % (std::uint64_t{1} << 2 * length);
    reverse = reverse >> 2 | (3 - code % 4) << 2 * (length - 1);
    if (run < length || place % ranks.size() != ranks.rank()) continue;
    pieces.keys.push_back(std::min(forward, reverse));
    pieces.places.push_back(place);
  }
  return pieces;
}

std::size_t sum_over(yoke::ProcessGroup& ranks, std::size_t mine) {
  const std::vector<std::size_t> all = ranks.all_gather_values<std::size_t>({&mine, 1});
  return std::reduce(all.begin(), all.end());
}

void join(const yoke::Team& team, const std::string& genome_path, const std::string& reads_path) {
  yoke::ProcessGroup& ranks = team.processes();
  const Relation genome = read_pieces(genome_path, ranks);
  const Relation reads = read_pieces(reads_path, ranks);

  yoke::Multimap<std::uint64_t, std::uint64_t> index(team);  // a piece may occur in several places
  index.insert(genome.keys, genome.places);

  std::vector<std::uint64_t> matches(reads.keys.size());
  index.count(reads.keys, matches);
  std::vector<std::uint64_t> places(std::reduce(matches.begin(), matches.end()));
  index.retrieve_all(reads.keys, places);

  std::vector<std::uint64_t> hit_keys;
  for (std::size_t row = 0; row < matches.size(); ++row) {
    if (matches[row] > 0) hit_keys.push_back(reads.keys[row]);
  }
  const std::size_t distinct = yoke::Set<std::uint64_t>(team).insert(hit_keys).new_keys;
  const std::size_t covered = yoke::Set<std::uint64_t>(team).insert(places).new_keys;
  const std::size_t hits = sum_over(ranks, hit_keys.size());
  const std::size_t misses = sum_over(ranks, reads.keys.size()) - hits;
  if (ranks.rank() != 0) return;
  std::printf("%zu hits, %zu misses, %zu distinct keys hit, at %zu places\n", hits, misses, distinct, covered);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw yoke::InputError("usage: join GENOME READS [DEVICES]");
    join(yoke::all_devices(argc > 3 ? argv[3] : "auto"), argv[1], argv[2]);
  } catch (const yoke::Error& error) {
    std::fprintf(stderr, "join: %s\n", error.what());
    return 1;
  }
}
