#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "arguments.hpp"
#include "commands.hpp"

namespace yoke::cli {
namespace {

// Bash splits `--model=mpi` into three words. Where nothing is offered, `-o default` completes file names.
constexpr std::string_view script = R"(# Completion for bash, as printed by `yoke completion`.
_yoke() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} command='' options='' words=''
  if [[ $current == = ]]; then
    current=''
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  ((COMP_CWORD == 1)) || command=${{COMP_WORDS[1]}}
  case $command:$previous in
{}  esac
  [[ $current != -* ]] || words=$options
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _yoke yoke
)";

using Words = std::vector<std::string>;

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

/// The branches of the script's `case`: one for each option that takes a value, and one for anywhere else.
std::string branches_of(const CLI::App& command, const std::string& name) {
  std::string branches;
  Words options;
  Words words;
  for (const CLI::App* each : command.get_subcommands({})) words.push_back(each->get_name());
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) {
      append(words, suggestions_for(*option));
      continue;
    }
    for (const std::string& spelling : spellings_of(*option)) {
      options.push_back(spelling);
      if (option->get_items_expected_max() == 0) continue;
      branches += fmt::format("    {}:{}) words='{}' ;;\n", name, spelling, fmt::join(suggestions_for(*option), " "));
    }
  }
  return branches +
         fmt::format("    {}:*) words='{}' options='{}' ;;\n", name, fmt::join(words, " "), fmt::join(options, " "));
}

}  // namespace

void add_completion_command(CLI::App& app) {
  add_command(app, "completion", "Print the script with which bash completes these commands",
              "source <(yoke completion)")
      .callback([&app] {
        std::string branches = branches_of(app, "");
        for (const CLI::App* command : app.get_subcommands({})) branches += branches_of(*command, command->get_name());
        fmt::print(script, branches);
      });
}

}  // namespace yoke::cli
