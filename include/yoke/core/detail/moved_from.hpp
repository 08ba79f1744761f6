#pragma once

namespace yoke::detail {

[[noreturn]] void throw_moved_from(const char* type);

/// Dereferences a handle's `state`. Throws InputError, naming `type`, if the handle has been moved from.
template <class Pointer>
auto& unless_moved(const Pointer& state, const char* type) {
  if (!state) throw_moved_from(type);
  return *state;
}

}  // namespace yoke::detail
