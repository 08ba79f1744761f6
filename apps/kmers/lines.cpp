#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <span>
#include <system_error>

#include <fmt/core.h>
#include <zlib.h>

#include <yoke/core/error.hpp>

#include "kmers/lines.hpp"

namespace yoke::apps {
namespace {

struct Packing {
  std::string_view start;
  std::string_view name;
  std::string_view unpacker;  ///< a command that prints the file's sequences
};

constexpr std::array other_packings{
    Packing{"\xfd\x37zXZ", "compressed with xz", "xz -dc"},
    Packing{"BZh", "compressed with bzip2", "bzip2 -dc"},
    Packing{"\x28\xb5\x2f\xfd", "compressed with zstd", "zstd -dc"},
    Packing{"PK\x03\x04", "a zip archive", "unzip -p"},
    Packing{"BAM\x01", "a BAM file", "samtools fastq"},
    Packing{"CRAM", "a CRAM file", "samtools fastq"},
};

}  // namespace

/// The bytes of a file, inflated if it is gzipped. This avoids `gzread`, which would end silently at a damaged member
/// after the first.
class Lines::Source {
 public:
  explicit Source(const std::string& path) : file_(std::fopen(path.c_str(), "rb"), &std::fclose) {
    if (!file_) throw InputError(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
    gzipped_ = has_input() && stream_.avail_in >= 2 && input_[0] == 0x1f && input_[1] == 0x8b;
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    watch_header();
  }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() { inflateEnd(&stream_); }

  /// Fills `out` unless the file ends or is damaged, and returns how many bytes it gave.
  std::size_t read(std::span<char> out) {
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    while (stream_.avail_out > 0 && damage.empty() && (has_input() || within_member_)) {
      gzipped_ ? inflate_some() : copy_some();
    }
    if (stream_.avail_out > 0 && damage.empty() && awaits_bgzf_end_)
      damage = "the BGZF data is cut short: it has no end marker";
    return out.size() - stream_.avail_out;
  }

  std::string damage;

 private:
  bool has_input() {
    if (stream_.avail_in == 0) {
      stream_.next_in = input_.data();
      stream_.avail_in = std::fread(input_.data(), 1, input_.size(), file_.get());
      if (std::ferror(file_.get()) != 0) damage = std::generic_category().message(errno);
    }
    return stream_.avail_in > 0;
  }

  void watch_header() {
    header_ = {.extra = extra_id_.data(), .extra_max = static_cast<uInt>(extra_id_.size())};
    inflateGetHeader(&stream_, &header_);
  }

  void copy_some() {
    const uInt count = std::min(stream_.avail_in, stream_.avail_out);
    stream_.next_out = std::copy_n(stream_.next_in, count, stream_.next_out);
    stream_.next_in += count;
    stream_.avail_in -= count;
    stream_.avail_out -= count;
  }

  void inflate_some() {
    if (!within_member_ && *stream_.next_in == 0) {  // skip zero padding between members, as gzip does
      ++stream_.next_in;
      --stream_.avail_in;
      return;
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    within_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      // BGZF, which bgzip writes, is a series of whole gzip members that an empty one ends.
      const bool is_bgzf =
          header_.extra != nullptr && header_.extra_len >= 2 && extra_id_ == std::array<Bytef, 2>{'B', 'C'};
      awaits_bgzf_end_ = is_bgzf && stream_.total_out > 0;
      inflateReset(&stream_);
      watch_header();
    } else if (status != Z_OK && damage.empty()) {
      damage = status == Z_BUF_ERROR ? "the gzip data is cut short" : "the gzip data is damaged";
    }
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::array<Bytef, 1 << 16> input_{};
  z_stream stream_{};
  gz_header header_{};
  std::array<Bytef, 2> extra_id_{};
  bool gzipped_ = false;
  bool within_member_ = false;
  bool awaits_bgzf_end_ = false;
};

Lines::Lines(Lines&&) noexcept = default;
Lines& Lines::operator=(Lines&&) noexcept = default;
Lines::~Lines() = default;

Lines::Lines(const std::string& path) : source_(std::make_unique<Source>(path)) {
  refill();
  for (const auto& [start, name, unpacker] : other_packings) {
    if (!text_.starts_with(start)) continue;
    throw InputError(fmt::format("{} is {}; convert it with `{} IN | gzip > OUT.gz`", path, name, unpacker));
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text_.starts_with(byte_order_mark)) begin_ = byte_order_mark.size();
}

std::optional<std::string_view> Lines::next() {
  constexpr std::string_view spaces = " \t\r";
  for (;;) {
    std::size_t end = text_.find('\n', begin_);
    while (end == std::string::npos && !ended_) {
      const std::size_t searched = text_.size() - begin_;
      refill();
      end = text_.find('\n', searched);
    }
    if (begin_ >= text_.size() || (end == std::string::npos && !damage_.empty())) return {};
    end = std::min(end, text_.size());
    const std::string_view line = std::string_view(text_).substr(begin_, end - begin_);
    begin_ = end + 1;
    ++number_;
    const std::size_t first = line.find_first_not_of(spaces);
    if (first != std::string_view::npos) return line.substr(first, line.find_last_not_of(spaces) + 1 - first);
  }
}

void Lines::refill() {
  constexpr std::size_t piece = 1 << 18;
  text_.erase(0, begin_);
  begin_ = 0;
  const std::size_t kept = text_.size();
  text_.resize(kept + piece);
  const std::size_t got = source_->read(std::span(text_).subspan(kept));
  text_.resize(kept + got);
  ended_ = got < piece;
  if (ended_) damage_ = source_->damage;
}

}  // namespace yoke::apps
