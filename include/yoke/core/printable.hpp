#pragma once

#include <string>
#include <string_view>

namespace yoke {

/// Returns `text` with each control character replaced by a space, so that text from a file cannot break a message's
/// line or send commands to a terminal.
inline std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x80 && byte < 0xA0 && shown.ends_with('\xC2')) {  // U+0080 to U+009F, which terminals obey too
      shown.back() = ' ';
    } else {
      shown += byte < ' ' || byte == 0x7F ? ' ' : letter;
    }
  }
  return shown;
}

}  // namespace yoke
