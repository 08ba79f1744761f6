#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "price/option.hpp"

namespace yoke::apps {

/// A column that pricing does not read. Unless it is known to be a label, such as a desk, it may state a term of the
/// contract, such as a rebate, which would make the price that of another contract.
class UnreadColumn {
 public:
  explicit UnreadColumn(std::string_view heading);

  /// Whether this cell may describe another contract than `option`.
  [[nodiscard]] bool contradicts(const Option& option, std::string_view cell) const;

 private:
  std::vector<std::string> words_;  ///< of the heading
  bool is_label_;
};

}  // namespace yoke::apps
