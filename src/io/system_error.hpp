#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace yoke::detail {

/// "cannot write out.npy: No space left on device".
inline std::string cannot(const char* verb, const std::string& name, int error = errno) {
  return std::string("cannot ") + verb + ' ' + name + ": " + std::generic_category().message(error);
}

}  // namespace yoke::detail
