#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kmers/lines.hpp"

namespace yoke::apps {

/// A, C, G and T or U are 0 to 3. A `gap` stands for any other letter, and between records.
using Bases = std::vector<std::uint8_t>;
inline constexpr std::uint8_t gap = 4;

/// Reads a FASTA or FASTQ file. Throws InputError, naming the record, if it is malformed, cut short or protein.
class SequenceFile {
 public:
  explicit SequenceFile(const std::string& path) : path_(path), lines_(path) {}

  /// Appends lines until there are at least `size` bases. False at the end of the file.
  bool read(Bases& bases, std::size_t size);

 private:
  enum class Expect { header, fasta_sequence, fastq_sequence, qualities };

  void take(std::string_view line, Bases& bases);
  void begin_record(std::string_view header, Bases& bases);
  void append(std::string_view letters, Bases& bases);
  void check_nucleotides() const;
  void check_end() const;
  [[noreturn]] void fail(std::string_view cause) const;

  std::string path_;
  Lines lines_;
  Expect expect_ = Expect::header;
  std::size_t record_ = 0;
  std::string name_;
  std::size_t letters_ = 0;
  std::size_t rare_letters_ = 0;
  std::size_t qualities_ = 0;
};

}  // namespace yoke::apps
