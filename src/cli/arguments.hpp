#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include <CLI/CLI.hpp>

namespace yoke::cli {

/// Adds a command whose help ends with `example`. Its `callback` does the work, and reports failure by throwing.
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary, const std::string& example);

/// For `Option::transform`: a whole number from `least` to `most`. It is always decimal, so 010 is ten, and 1e6 and
/// 1_000_000 are a million.
CLI::Validator whole_number(std::uint64_t least, std::uint64_t most);

/// For `Option::check`: a finite decimal number above zero, or from zero up.
CLI::Validator positive_number();
CLI::Validator non_negative_number();

/// Adds an option for a size or a count, from `least` to the most that `value` holds. Help shows a default in range.
template <std::integral Integer>
CLI::Option* add_count(CLI::App& command, const std::string& name, Integer& value, const std::string& help,
                       std::type_identity_t<Integer> least = 1,
                       std::type_identity_t<Integer> most = std::numeric_limits<Integer>::max()) {
  CLI::Option* option = command.add_option(name, value, help)->transform(whole_number(least, most))->type_name("N");
  return value >= least ? option->capture_default_str() : option;
}

/// Makes an option declared as "--nx" read -nx in help and errors, as in NVIDIA's programs. Both spellings are taken.
CLI::Option* single_dash(CLI::Option* option);

/// How it is typed, with its dashes.
std::vector<std::string> spellings_of(const CLI::Option& option);

/// Has a shell offer these values for the option, which may take others too.
CLI::Option* suggest(CLI::Option* option, std::vector<std::string> values);
/// The same for one that takes no others, in capitals or not.
CLI::Option* one_of(CLI::Option* option, const std::vector<std::string>& values);
std::vector<std::string> suggestions_for(const CLI::Option& option);

/// Parses the command line and runs the chosen command, or prints help or the version. Throws InputError.
void parse_and_run(CLI::App& app, int argc, const char* const* argv);

/// Those of `parse_and_run`, without the program's name.
const std::vector<std::string>& given_arguments();

}  // namespace yoke::cli
