#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fmt/core.h>
#include <zlib.h>

#include <yoke/core/error.hpp>

#include "kmers/lines.hpp"

namespace yoke::cli {

Lines::Lines(const std::string& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) throw InputError(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  refill();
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
  constexpr int piece = 1 << 18;
  text_.erase(0, begin_);
  begin_ = 0;
  const std::size_t kept = text_.size();
  text_.resize(kept + piece);
  const int got = gzread(file_.get(), text_.data() + kept, piece);
  const int cause = errno;
  text_.resize(kept + std::max(got, 0));
  if (got == piece) return;
  ended_ = true;
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_OK) return;
  damage_ = status == Z_ERRNO       ? std::generic_category().message(cause)
            : status == Z_BUF_ERROR ? "the gzip data is cut short"
                                    : "the gzip data is damaged";
}

}  // namespace yoke::cli
