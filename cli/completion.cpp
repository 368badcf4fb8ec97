#include "cli/completion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "scenarios/document.hpp"
#include "scenarios/listings.hpp"
#include "sim/append.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

using Words = std::vector<std::string>;

Words example_names(const std::string& folder) {
  Words names;
  for (const Example& example : examples(folder)) names.push_back(example.name);
  return names;
}

/// What a command takes besides files.
Words operands_of(const std::string& command) {
  const std::map<std::string, Words> fixed{{"plan", example_names("plans")},
                                           {"list", list_topics()},
                                           {"schema", {"scenario", "plan"}},
                                           {"completion", {"bash", "zsh", "fish"}}};
  if (fixed.contains(command)) return fixed.at(command);
  Words words = std::ranges::count(Words{"run", "explain", "sweep", "search", "compare", "init"}, command) > 0
                    ? example_names("")
                    : Words();
  if (command == "init") append(words, example_names("plans"));
  return words;
}

std::string for_bash(const std::vector<CommandWords>& commands) {
  Words names;
  std::string cases;
  for (const auto& [name, options] : commands) {
    names.push_back(name);
    cases += fmt::format("    {}) options='{}' operands='{}' ;;\n", name, fmt::join(options, " "),
                         fmt::join(operands_of(name), " "));
  }
  return fmt::format(R"(_rehearse() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} options operands
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then options='--help --version' operands='{}'; elif ((COMP_CWORD > 2)); then operands=; fi
  if [[ $word == -* ]]; then operands=$options; fi
  COMPREPLY=($(compgen -W "$operands" -- "$word"))
  if ((COMP_CWORD > 1)); then
    local IFS=$'\n'
    COMPREPLY+=($(compgen -f -- "$word"))
  fi
}}
complete -o filenames -F _rehearse rehearse
)",
                     cases, fmt::join(names, " "));
}

std::string for_fish(const std::vector<CommandWords>& commands) {
  std::string script;
  for (const auto& [name, options] : commands) {
    script += fmt::format(
        "complete -c rehearse -f -n __fish_use_subcommand -a {0}\ncomplete -c rehearse -n "
        "'__fish_seen_subcommand_from {0}' -a '{1}'",
        name, fmt::join(operands_of(name), " "));
    for (const std::string& option : options) script += " -l " + option.substr(2);
    script += "\n";
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands) {
  if (codec::Word{operands_of("completion")}.read(Node::scalar(shell, {.file = "completion"})) == "fish")
    return for_fish(commands);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + for_bash(commands);
}

}  // namespace rehearse
