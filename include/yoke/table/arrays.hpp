#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

namespace yoke {
namespace detail::table {

struct UntypedArrays {
  struct Part {
    void* data;
    std::size_t count;
  };

  std::vector<Part> parts;  ///< none if the argument was left out
  bool per_device = false;
};

}  // namespace detail::table

/// An argument of a bulk operation on a table: one array, or one for each of the team's local devices. It views the
/// caller's memory, which may be the host's or any device's.
template <class T>
class Arrays {
 public:
  /// Leaves an optional argument out.
  Arrays() = default;
  Arrays(T* data, std::size_t count) { add({data, count}); }
  /// A vector, a span or the like.
  template <std::convertible_to<std::span<T>> Range>
  Arrays(Range&& range) {  // NOLINT(bugprone-forwarding-reference-overload): Arrays is not a range
    add(std::forward<Range>(range));
  }
  template <class Item>
    requires std::convertible_to<std::span<Item>, std::span<T>>
  Arrays(const std::vector<std::span<Item>>& per_device) {
    untyped_.per_device = true;
    for (const std::span<T> part : per_device) add(part);
  }

  [[nodiscard]] const detail::table::UntypedArrays& untyped() const { return untyped_; }

 private:
  void add(std::span<T> part) {
    untyped_.parts.push_back({const_cast<std::remove_const_t<T>*>(part.data()), part.size()});
  }

  detail::table::UntypedArrays untyped_;
};

}  // namespace yoke
