#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace yoke {

/// How many items each device sends to each, itself included. A device number that is out of range, or a sum that
/// overflows, throws InputError.
class PairCounts {
 public:
  explicit PairCounts(int devices, std::size_t each = 0);

  [[nodiscard]] int devices() const { return devices_; }
  [[nodiscard]] std::size_t operator()(int from, int to) const { return counts_[slot(from, to)]; }
  [[nodiscard]] std::size_t& operator()(int from, int to) { return counts_[slot(from, to)]; }
  /// A row for each sender.
  [[nodiscard]] std::span<const std::size_t> values() const { return counts_; }

  [[nodiscard]] std::size_t sent_by(int from) const;
  [[nodiscard]] std::size_t received_by(int to) const;

  /// The transposed counts. An all-to-all with these returns each reply to the device that sent the request.
  [[nodiscard]] PairCounts reversed() const;
  /// Every count times `factor`, such as the size of an item.
  [[nodiscard]] PairCounts scaled(std::size_t factor) const;

  friend bool operator==(const PairCounts&, const PairCounts&) = default;

 private:
  [[nodiscard]] std::size_t slot(int from, int to) const;

  int devices_;
  std::vector<std::size_t> counts_;
};

}  // namespace yoke
