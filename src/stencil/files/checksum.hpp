#pragma once

#include <cstdint>
#include <string>

#include <yoke/comm/process_group.hpp>
#include <yoke/core/index.hpp>

namespace yoke::detail {

/// The sum of a hash of each word of an array and its position, so that boxes may be added in any order and on any
/// rank. Changing a single word always changes the sum. docs/files.md defines it.
class Checksum {
 public:
  Checksum(const Box<3>& array, std::size_t cell_bytes) : array_(array), cell_bytes_(cell_bytes) {}

  /// `cells` are packed.
  void add(const Box<3>& box, const void* cells);
  /// Collective: adds what the other ranks have added.
  void merge(ProcessGroup& group);
  [[nodiscard]] std::string text() const;

 private:
  Box<3> array_;
  std::size_t cell_bytes_;
  std::uint64_t sum_ = 0;
};

}  // namespace yoke::detail
