#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <yoke/comm/process_group.hpp>

namespace yoke::detail {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

/// Passes file descriptors between the ranks of one host, over Unix sockets that have no file to clean up.
class DescriptorPost {
 public:
  /// All ranks call this.
  explicit DescriptorPost(ProcessGroup& group);

  /// Sends `mine` to the ranks `to`, and returns the descriptor of each rank `from`. Every rank must have returned
  /// before any calls it again. Throws Timeout.
  [[nodiscard]] std::map<int, Descriptor> pass(const Descriptor& mine, std::vector<int> to,
                                               std::span<const int> from) const;

 private:
  bool try_send(const Descriptor& descriptor, int to) const;
  bool try_receive(std::map<int, Descriptor>& received) const;

  Descriptor socket_;
  std::vector<std::string> addresses_;
};

}  // namespace yoke::detail
