#include <cerrno>
#include <cstdio>
#include <system_error>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "output.hpp"

namespace yoke::cli {
namespace {

bool silenced = false;

}  // namespace

void print_json(const Json& object) {
  // File names need not be UTF-8, and JSON must.
  fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace));
}

void silence_output() {
  if (std::freopen("/dev/null", "w", stdout) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot open /dev/null");
  }
  silenced = true;
}

bool output_is_silenced() { return silenced; }

}  // namespace yoke::cli
