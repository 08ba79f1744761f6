#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "kmers/sequences.hpp"

namespace yoke::apps {
namespace {

/// Marks a letter that DNA seldom or never has. N and X are not among them, since masking can cover most of a genome.
constexpr std::uint8_t rare = 8;
constexpr std::uint8_t illegal = 16;

constexpr std::array<std::uint8_t, 256> codes = [] {
  std::array<std::uint8_t, 256> table{};
  table.fill(illegal);
  for (int letter = 'A'; letter <= 'Z'; ++letter) {
    const std::size_t base = std::string_view("ACGT").find(letter == 'U' ? 'T' : letter);
    table[letter] = table[letter - 'A' + 'a'] = base < gap ? base : letter == 'N' || letter == 'X' ? gap : gap | rare;
  }
  table['-'] = table['.'] = table['*'] = gap;
  return table;
}();

std::uint8_t code_of(char letter) { return codes[static_cast<unsigned char>(letter)]; }
bool is_printable(char letter) { return letter >= ' ' && letter <= '~'; }

std::string describe(char letter) {
  return is_printable(letter) ? fmt::format("\"{}\"", letter)
                              : fmt::format("the byte 0x{:02x}", static_cast<unsigned char>(letter));
}

}  // namespace

bool SequenceFile::read(Bases& bases, std::size_t size) {
  while (bases.size() < size) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) {
      check_end();
      return false;
    }
    take(*line, bases);
  }
  return true;
}

void SequenceFile::take(std::string_view line, Bases& bases) {
  switch (expect_) {
    case Expect::header:
      return begin_record(line, bases);
    case Expect::fasta_sequence:
      return line[0] == '>' ? begin_record(line, bases) : append(line, bases);
    case Expect::fastq_sequence:
      if (line[0] == '@') fail("the next record begins before this one's \"+\" line");
      if (line[0] != '+') return append(line, bases);
      break;
    case Expect::qualities:  // they may begin with "@" or "+", so only their count tells where they end
      qualities_ += line.size();
      if (qualities_ > letters_) fail(fmt::format("its qualities do not match its {} bases in number", letters_));
      break;
  }
  expect_ = qualities_ == letters_ ? Expect::header : Expect::qualities;
}

void SequenceFile::begin_record(std::string_view header, Bases& bases) {
  if (header[0] != '>' && header[0] != '@') {
    if (record_ > 0) fail(fmt::format("what follows its qualities begins with {}, not \"@\"", describe(header[0])));
    fail(fmt::format(R"(FASTA begins with ">" and FASTQ with "@", but this begins with {})", describe(header[0])));
  }
  constexpr std::size_t longest_name = 60;
  check_nucleotides();
  ++record_;
  name_ = header.substr(1, longest_name);
  if (header.find('\r') != std::string_view::npos) fail("its lines end in a bare CR; convert them to LF or CRLF");
  expect_ = header[0] == '>' ? Expect::fasta_sequence : Expect::fastq_sequence;
  letters_ = rare_letters_ = qualities_ = 0;
  bases.push_back(gap);
}

void SequenceFile::append(std::string_view letters, Bases& bases) {
  bases.resize(bases.size() + letters.size());
  std::uint8_t* out = bases.data() + bases.size() - letters.size();
  std::uint8_t seen = 0;
  for (const char letter : letters) {
    const std::uint8_t code = code_of(letter);
    seen |= code;
    *out++ = code & ~rare;
  }
  letters_ += letters.size();
  if ((seen & rare) != 0) rare_letters_ += std::ranges::count(letters, gap | rare, code_of);
  if ((seen & illegal) == 0) return;
  fail(fmt::format("its sequence holds {}", describe(*std::ranges::find(letters, illegal, code_of))));
}

void SequenceFile::check_nucleotides() const {
  if (2 * rare_letters_ <= letters_) return;
  fail(fmt::format("{} of its {} letters are not A, C, G, T, U or N; is it protein? Only DNA and RNA can be counted",
                   rare_letters_, letters_));
}

void SequenceFile::check_end() const {
  if (!lines_.damage().empty()) fail(lines_.damage());
  if (record_ == 0) fail("it holds no records");
  check_nucleotides();
  if (expect_ == Expect::fastq_sequence) fail("the file ends before its \"+\" line");
  if (expect_ == Expect::qualities)
    fail(fmt::format("the file ends after {} of its {} qualities", qualities_, letters_));
}

void SequenceFile::fail(std::string_view cause) const {
  if (record_ == 0) throw InputError(fmt::format("{}: {}", path_, cause));
  const std::string name(
      name_.begin(), std::ranges::find_if(name_, [](char letter) { return letter == ' ' || !is_printable(letter); }));
  throw InputError(fmt::format("{}, line {}, record {} \"{}\": {}", path_, lines_.number(), record_, name, cause));
}

}  // namespace yoke::apps
