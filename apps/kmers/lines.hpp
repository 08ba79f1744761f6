#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace yoke::apps {

/// The lines of a plain or gzipped file.
class Lines {
 public:
  /// Throws InputError if the file cannot be opened, or is packed in another way.
  explicit Lines(const std::string& path);
  Lines(Lines&&) noexcept;
  Lines& operator=(Lines&&) noexcept;
  ~Lines();

  /// The next line that is not blank, without the spaces around it. It lasts until the next call. Nothing at the end of
  /// the file, or where it cannot be read any further.
  std::optional<std::string_view> next();

  [[nodiscard]] std::size_t number() const { return number_; }
  /// Why the lines ended early, or "".
  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  class Source;

  void refill();

  std::unique_ptr<Source> source_;
  std::string text_;
  std::size_t begin_ = 0;
  std::size_t number_ = 0;
  bool ended_ = false;
  std::string damage_;
};

}  // namespace yoke::apps
