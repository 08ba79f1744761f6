#pragma once

// What the tests of the runtime and its back ends share.

#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <yoke/core/notice.hpp>
#include <yoke/runtime/copy.hpp>
#include <yoke/runtime/memory.hpp>

namespace yoke::test {

using Bytes = std::vector<unsigned char>;

/// None is zero, so that data that never arrived cannot pass for them.
inline Bytes random_bytes(std::size_t size, std::uint64_t seed) {
  Bytes bytes(size);
  unsigned char* data = bytes.data();
  for (std::size_t index = 0; index < size; ++index) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    data[index] = static_cast<unsigned char>(1 + (seed >> 40) % 255);
  }
  return bytes;
}

inline void upload(void* to, const Bytes& bytes, const Stream& stream) {
  copy(to, bytes.data(), bytes.size(), stream);
  stream.sync();
}

inline Bytes download(const Buffer& buffer, const Stream& stream) {
  Bytes bytes(buffer.size_bytes());
  copy(bytes.data(), buffer.data(), bytes.size(), stream);
  stream.sync();
  return bytes;
}

/// Whether `action` throws this kind of error, with `words` in its message.
template <class Kind>
testing::AssertionResult throws(const auto& action, const std::string& words) {
  try {
    action();
  } catch (const Kind& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "\"" << error.what() << "\" lacks \"" << words << "\"";
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Collects notices while it lives.
class Notices {
 public:
  Notices() : previous_(set_notice_handler([this](std::string_view line) { (text_ += line) += '\n'; })) {}
  Notices(const Notices&) = delete;
  Notices& operator=(const Notices&) = delete;
  ~Notices() { set_notice_handler(previous_); }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  NoticeHandler previous_;
};

}  // namespace yoke::test
