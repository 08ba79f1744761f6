// Counts the k-mers of FASTA and FASTQ files.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <yoke/io/outputs.hpp>

#include "commands.hpp"
#include "device_options.hpp"
#include "interrupt.hpp"
#include "kmers/count.hpp"
#include "kmers/report.hpp"
#include "output.hpp"
#include "progress.hpp"
#include "ranks.hpp"

namespace yoke::cli {
namespace {

using namespace apps;

struct KmersArguments : KmerOptions {
  std::vector<std::string> files;
  std::string dump;
  std::string histogram;
  std::string devices = "auto";
  bool json = false;
};

void run_kmers_command(const KmersArguments& options) {
  const Team team = join_ranks(options.devices, options.files);
  ProcessGroup& processes = team.processes();
  std::vector<std::string> inputs = options.files;
  inputs.push_back(simulated_machine_file(options.devices));
  Outputs outputs(inputs);
  OutputFile* dump = nullptr;
  OutputFile* histogram = nullptr;
  processes.agree([&] {
    if (processes.rank() != 0) return silence_output();
    if (!options.dump.empty()) dump = &outputs.add({options.dump, FileKind::text});
    if (!options.histogram.empty()) histogram = &outputs.add({options.histogram, FileKind::text});
  });

  const Stopwatch watch;
  KmerCounts counts(team);
  Progress progress({.unit = "bases"});
  count_kmers(team, options.files, options, counts, [&](std::int64_t bases) {
    progress.update(bases);
    throw_if_interrupted();
  });
  progress.clear();
  const Spectrum spectrum = spectrum_of(counts, processes);
  if (!options.dump.empty()) {
    counts.visit([&](std::span<const std::uint64_t> kmers, std::span<const std::uint64_t> numbers) {
      dump->append(dump_lines(kmers, numbers, options.k));
      throw_if_interrupted();
    });
  }
  processes.agree([&] {
    if (histogram != nullptr) histogram->append(histogram_lines(spectrum));
    outputs.commit();
  });

  if (options.json) {
    return print_json({{"k", options.k},
                       {"canonical", options.canonical},
                       {"total", spectrum.total},
                       {"distinct", spectrum.distinct},
                       {"unique", spectrum.kmers_seen[1]},
                       {"max_count", spectrum.max_count},
                       {"devices", team.size()},
                       {"seconds", watch.elapsed().count()}});
  }
  fmt::print("Unique:    {}\nDistinct:  {}\nTotal:     {}\nMax_count: {}\n", spectrum.kmers_seen[1], spectrum.distinct,
             spectrum.total, spectrum.max_count);
}

}  // namespace

void add_kmers_command(CLI::App& app) {
  const auto options = std::make_shared<KmersArguments>();
  CLI::App& command = add_command(app, "kmers", "Count the k-mers of FASTA and FASTQ files",
                                  "yoke kmers reads.fq.gz -k 21 --canonical --dump counts.txt --histogram histo.txt");
  command.add_option("FILE", options->files, "DNA or RNA as FASTA or FASTQ, plain or gzipped")->required();
  add_count(command, "-k", options->k, "The length of a k-mer, up to 32", 1, KmerOptions::longest);
  command.add_flag("--canonical", options->canonical, "Count a k-mer and its reverse complement as the lesser of them");
  command.add_option("--dump", options->dump, "Write a line \"KMER count\" for each k-mer, in no order")
      ->type_name("FILE");
  command.add_option("--histogram", options->histogram, "Write a line \"count k-mers\" for each count that occurs")
      ->type_name("FILE");
  add_devices_option(command, options->devices);
  add_timeout_option(command);
  command.add_flag("--json", options->json, "Print one JSON object");
  command.callback([options] { run_kmers_command(*options); });
}

}  // namespace yoke::cli
