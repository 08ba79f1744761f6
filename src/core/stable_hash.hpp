#pragma once

#include <cstdint>
#include <string_view>

namespace yoke::detail {

/// 64-bit FNV-1a: unlike std::hash, it is the same everywhere.
class StableHash {
 public:
  void add(std::string_view text) {
    for (const unsigned char byte : text) value_ = (value_ ^ byte) * 0x100000001b3;
  }
  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace yoke::detail
