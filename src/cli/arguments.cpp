#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include <yoke/core/error.hpp>

#include "arguments.hpp"

namespace yoke::cli {
namespace {

constexpr std::string_view single_dash_group = "Options of NVIDIA's reference programs";

std::vector<std::string> given;
/// CLI11 keeps a validator's values inside its function, where they cannot be asked for.
std::map<const CLI::Option*, std::vector<std::string>> suggestions;

template <class Number>
std::optional<Number> parse_decimal(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const char* const first = text.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  if (error != std::errc{} || end != first + text.size()) return std::nullopt;
  return value;
}

CLI::Validator finite_number(bool zero_allowed) {
  const auto check = [zero_allowed](const std::string& text) -> std::string {
    const std::optional<double> value = parse_decimal<double>(text);
    if (value && std::isfinite(*value) && (zero_allowed ? *value >= 0 : *value > 0)) return {};
    return fmt::format("needs a finite number {}, not '{}'", zero_allowed ? "of zero or more" : "above zero", text);
  };
  return {check, ""};
}

class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_name(const CLI::Option* option, bool positional) const override {
    return Formatter::make_option_name(option, positional).substr(option->get_group() == single_dash_group ? 1 : 0);
  }
};

/// The arguments in the reversed order that CLI11 takes, with a second dash on each long option that has only one.
std::vector<std::string> with_double_dashes(const CLI::App& app, int argc, const char* const* argv) {
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  const CLI::App* command = &app;
  for (std::string& argument : arguments) {
    if (argument == "--") break;
    const auto named = command->get_subcommands([&](const CLI::App* each) { return each->check_name(argument); });
    if (!named.empty()) command = named.front();
    const std::string name = argument.substr(0, argument.find('='));
    if (name.size() > 2 && name[0] == '-' && name[1] != '-' && command->get_option_no_throw('-' + name) != nullptr) {
      argument.insert(0, 1, '-');
    }
  }
  std::ranges::reverse(arguments);
  return arguments;
}

[[noreturn]] void refuse(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* command = &app;
  std::string path = app.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += ' ' + command->get_name();
  }

  std::string message = error.what();
  for (const CLI::Option* option : command->get_options()) {
    if (option->get_group() != single_dash_group) continue;
    if (const std::size_t at = message.find(option->get_name()); at != std::string::npos) message.erase(at, 1);
  }
  // A mistyped option is the cause of whatever else went wrong, such as its value being taken for a file.
  if (const std::vector<std::string> unknown = app.remaining(true); !unknown.empty() && unknown.front() != "--") {
    const char* const word = command == &app ? "unknown command" : "unexpected argument";
    message = fmt::format("{} '{}'", unknown.front().starts_with('-') ? "unknown option" : word, unknown.front());
  }
  throw InputError(fmt::format("{}; see '{} --help'", message, path));
}

}  // namespace

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary, const std::string& example) {
  return *app.add_subcommand(name, summary)->group("Commands")->footer("Example:\n  " + example);
}

CLI::Validator whole_number(std::uint64_t least, std::uint64_t most) {
  // CLI11 would read 010 as octal, so the text is replaced by the number's plain digits.
  const auto convert = [least, most](std::string& text) -> std::string {
    std::string digits = text;
    std::erase(digits, '_');
    const std::optional<double> real = parse_decimal<double>(digits);
    std::optional<std::uint64_t> value = parse_decimal<std::uint64_t>(digits);
    // 1.000 might mean a thousand, so a point counts only beside an exponent.
    const bool has_exponent = digits.find_first_of("eE") != std::string::npos;
    if (real && has_exponent && *real >= 0 && *real < 0x1p64 && *real == std::floor(*real)) {
      value = static_cast<std::uint64_t>(*real);
    }
    if (value ? *value > most : real && *real >= static_cast<double>(most)) {
      return fmt::format("{} is too large: the most is {}", text, most);
    }
    if (!value || *value < least) return fmt::format("needs a whole number of {} or more, not '{}'", least, text);
    text = std::to_string(*value);
    return {};
  };
  return {convert, ""};
}

CLI::Validator positive_number() { return finite_number(false); }

CLI::Validator non_negative_number() { return finite_number(true); }

CLI::Option* single_dash(CLI::Option* option) { return option->group(std::string(single_dash_group)); }

std::vector<std::string> spellings_of(const CLI::Option& option) {
  std::vector<std::string> all;
  for (const std::string& name : option.get_snames()) all.push_back('-' + name);
  for (const std::string& name : option.get_lnames())
    all.push_back((option.get_group() == single_dash_group ? "-" : "--") + name);
  return all;
}

CLI::Option* suggest(CLI::Option* option, std::vector<std::string> values) {
  suggestions[option] = std::move(values);
  return option;
}

CLI::Option* one_of(CLI::Option* option, const std::vector<std::string>& values) {
  return suggest(option->transform(CLI::IsMember(values, CLI::ignore_case)), values);
}

std::vector<std::string> suggestions_for(const CLI::Option& option) { return suggestions[&option]; }

const std::vector<std::string>& given_arguments() { return given; }

void parse_and_run(CLI::App& app, int argc, const char* const* argv) {
  given.assign(argv + std::min(argc, 1), argv + argc);
  const auto formatter = std::make_shared<HelpFormatter>();
  formatter->label("SUBCOMMAND", "COMMAND");
  app.formatter(formatter);
  for (CLI::App* command : app.get_subcommands({})) command->formatter(formatter);
  try {
    app.parse(with_double_dashes(app, argc, argv));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    refuse(app, error);
  }
  if (app.get_subcommands().empty()) fmt::print("{}", app.help());
}

}  // namespace yoke::cli
