#pragma once

#include <string_view>

#include <yoke/core/detail/moved_from.hpp>

namespace yoke::detail {

/// A handle's pointer to its state. Throws InputError, naming the handle's type, if the handle was moved from.
template <class Pointer>
const Pointer& checked(const Pointer& state, const char* type) {
  if (!state) throw_moved_from(type);
  return state;  // NOLINT(bugprone-return-const-ref-from-parameter): it is always a member of the handle
}

/// An object that a running step claims for itself. The run's callbacks must not use it, because the devices may
/// already be at a later step than the one being reported.
struct Claimable {
  bool in_use = false;

  /// Throws InputError, naming `what`, during a run.
  void require_idle(std::string_view what) const;
};

}  // namespace yoke::detail
