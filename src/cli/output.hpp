#pragma once

#include <nlohmann/json_fwd.hpp>

namespace yoke::cli {

/// Keeps keys in the order given. Include <nlohmann/json.hpp> to build one.
using Json = nlohmann::ordered_json;

/// Prints the one object that is all of standard output under `--json`.
void print_json(const Json& object);

/// Discards standard output and progress from now on. Every rank but the first calls it, so results appear once.
void silence_output();

[[nodiscard]] bool output_is_silenced();

}  // namespace yoke::cli
