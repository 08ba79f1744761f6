#pragma once

#include <string>
#include <string_view>

#include <yoke/core/error.hpp>
#include <yoke/tune/tuning.hpp>

namespace yoke::detail {

/// An entry in a format that a later release wrote.
class NewerEntry : public InputError {
 public:
  using InputError::InputError;
};

std::string entry_to_json(const Tuning& tuning);
/// Throws NewerEntry, or InputError if the text is damaged.
Tuning entry_from_json(std::string_view text);

}  // namespace yoke::detail
