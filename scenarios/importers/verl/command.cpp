#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/shell/launch.hpp"
#include "scenarios/importers/verl/dictionary.hpp"
#include "scenarios/importers/verl/verl.hpp"

namespace rehearse::verl {
namespace {

using omegaconf::Leaves;
using shell::Words;
constexpr std::string_view kWorkers = "actor_rollout_ref.";
constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@/";

/// The name in `name=value`, `+name=value` or `++name=value`; empty for any other word.
std::string any_name_in(const std::string& word) {
  const std::size_t start = word.find_first_not_of("+ ");
  const std::size_t end = word.find_first_not_of(kNameLetters, start);
  if (end == std::string::npos || word[end] != '=') return "";
  return word.substr(start, end - start);
}

/// The same if the name is dotted, which that of a shell's variable cannot be.
std::string name_in(const std::string& word) {
  const std::string name = any_name_in(word);
  return name.find('.') != std::string::npos || name == "model_engine" ? name : "";
}

/// A flag's value and a token in base 64 may look like an override, and their start is then no name to show.
bool is_override(const std::string& word, const std::string& before, bool after_program) {
  const std::string name = any_name_in(word);
  if (name.empty()) return false;
  if (matches_any(
          name,
          "actor_rollout_ref.* algorithm.* data.* trainer.* critic.* reward.* reward_model.* rollout.* "
          "async_training.* model_engine"))
    return true;
  const bool of_flag = shell::is_flag(before) && before.find('=') == std::string::npos;
  return after_program && !of_flag &&
         (word.starts_with('+') || !word.ends_with('=') || word.find('=') + 2 < word.size());
}

bool is_program(const std::string& word) {
  return matches_any(word, "*main_ppo* *main_dapo* *fully_async_main* *one_step_off*main* verl.* recipe.*");
}

/// A line that starts with an override has lost the backslash before it.
std::vector<shell::ShellCommand> launches_in(const shell::Script& script, SourceSettings& source) {
  std::vector<shell::ShellCommand> commands;
  int joined = 0;
  for (const shell::ShellCommand& command : script.commands) {
    if (commands.empty() || name_in(command.words.front()).empty()) {
      commands.push_back(command);
      continue;
    }
    commands.back().words.insert(commands.back().words.end(), command.words.begin(), command.words.end());
    if (joined++ == 0) {
      source.assume(
          fmt::format("Line {} starts with an override, and is read as part of the command before it. "
                      "A shell needs a backslash for that.",
                      command.line));
    }
  }
  std::erase_if(commands, [](const shell::ShellCommand& command) {
    return std::ranges::none_of(command.words,
                                [](const std::string& word) { return name_in(word).starts_with(kWorkers); });
  });
  return commands;
}

/// Where each name was last written before the line `stop`, if that is not 0.
std::map<std::string, int> lines_of_names(const std::string& text, int stop) {
  std::map<std::string, int> found;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    if (++number == stop) break;
    if (boost::trim_left_copy(line).starts_with('#')) continue;
    for (std::size_t end = line.find('=', 1); end != std::string::npos; end = line.find('=', end + 1)) {
      const std::size_t start = line.find_last_not_of(kNameLetters, end - 1) + 1;
      found[line.substr(start, end - start)] = number;
    }
  }
  return found;
}

void add_override(std::string value, const Place& place, Leaves& leaves) {
  std::string doubt = shell::unknown_in(value);
  if (doubt.empty() && value.starts_with('{')) {
    DictionaryReader(place.key, leaves).read(value, place);
    const auto first = leaves.lower_bound(place.key + ".");
    if (first != leaves.end() && first->first.starts_with(place.key + ".")) return;
    value.clear();
  }
  boost::trim_if(value, boost::is_any_of("'\" "));
  // The last folders name a model, wherever `$HOME` is.
  if (!doubt.empty() && place.key.ends_with("path") && matches_any(shell::known_end(value), "*/?*")) {
    value = "..." + shell::known_end(value);
    doubt.clear();
  }
  std::erase_if(value, [list = value.starts_with('[')](char letter) {
    return list && (letter == '\'' || letter == '"');
  });
  leaves[place.key] = {.value = Node::scalar(value, place), .doubt = doubt};
}

/// Takes the program and Hydra's config from a word that is no override.
void add_launch_word(const std::string& before, const std::string& word, Place place, Leaves& leaves,
                     SourceSettings& source) {
  const bool joined = matches_any(word, "--config-name=* -cn=*");
  const bool config = joined || before == "--config-name" || before == "-cn";
  if (!joined && word != "--config-name" && word != "-m")
    shell::skip_flags({word.substr(0, word.find('='))}, source);
  if (!config && !is_program(word)) return;
  place.key = config ? "--config-name" : "program";
  leaves[config ? "launch.config" : "launch.program"] = {
      .value = Node::scalar(shell::known_end(joined ? word.substr(word.find('=') + 1) : word), place)};
}

/// Without the workers' prefix, `rollout.` would have two meanings. Release 0.8 moved the critic's FSDP
/// settings.
std::string short_name(const std::string& name) {
  constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{kWorkers, ""}, {"rollout.", "generators."}, {"critic.fsdp.", "critic.model.fsdp_config."}});
  for (const auto& [written, usual] : kPrefixes) {
    if (name.starts_with(written)) return std::string(usual) + name.substr(written.size());
  }
  return name;
}

/// `#SBATCH` lines count only through Slurm's variables. verl's examples probe for an NPU unless `$DEVICE` is
/// set.
std::map<std::string, Words> environment_of(const std::string& text, const std::string& file,
                                            SourceSettings& source) {
  SourceSettings directives;
  std::map<std::string, Words> variables = shell::read_directives(text, file, directives);
  if (const Node* gpu = directives.find(kGpuOfScheduler))
    source.put(kGpuOfScheduler, {.value = *gpu, .skipped = true});
  for (const std::string& name : directives.others()) source.skip_part(name);
  if (text.find("import torch_npu") != std::string::npos) variables["DEVICE"] = {"gpu"};
  return variables;
}

/// Editors and web pages curl quotes.
std::string with_straight_quotes(std::string text) {
  for (const char* curled : {"\u201C", "\u201D"}) boost::replace_all(text, curled, "\"");
  for (const char* curled : {"\u2018", "\u2019"}) boost::replace_all(text, curled, "'");
  return text;
}

}  // namespace

bool is_command(const std::string& text) {
  return text.find(kWorkers) != std::string::npos || text.find("verl.trainer.main_ppo") != std::string::npos;
}

Leaves read_overrides(const std::string& script, const Place& start, SourceSettings& source) {
  if (script.size() > kMegabyte)
    throw InputError(start,
                     "this is over 1 MB, and has no steps or config of a verl log; import only the command");
  const std::string text = with_straight_quotes(script);
  const shell::Script read = shell::read_script(text, start.file, environment_of(text, start.file, source));
  const std::vector<shell::ShellCommand> launches = launches_in(read, source);
  if (launches.empty()) {
    throw InputError(start,
                     "no command here passes verl's overrides, such as actor_rollout_ref.model.path=...; add "
                     "them to the line that starts training");
  }
  const shell::ShellCommand& launch = shell::first_launch(launches, source);
  shell::note_gaps(read, start, source);

  const std::map<std::string, int> lines = lines_of_names(text, launches.size() > 1 ? launches[1].line : 0);
  Leaves leaves;
  std::string before;
  for (const std::string& word : launch.words) {
    const std::string name =
        is_override(word, before, !leaves.empty() || before.ends_with(".py")) ? any_name_in(word) : "";
    const int line = std::max(0, start.line - 1) + (lines.contains(name) ? lines.at(name) : launch.line);
    if (!name.empty()) {
      add_override(word.substr(word.find('=') + 1), {start.file, line, name}, leaves);
    } else if (const std::string removed = word.starts_with('~') ? name_in(word.substr(1) + "=") : "";
               !removed.empty()) {
      add_override("null", {start.file, line, removed}, leaves);
    } else if (!shell::unknown_in(word).empty() && shell::known_start(word).empty() && !leaves.empty()) {
      source.leave_out_part(shell::unknown_in(word), {start.file, line},
                            "the file does not settle it, so overrides in it are missed");
    } else {
      add_launch_word(before, word, {start.file, line}, leaves, source);
    }
    before = word;
  }
  return leaves;
}

void put_leaves(Leaves leaves, SourceSettings& source) {
  omegaconf::interpolate(leaves);
  for (auto& [name, setting] : leaves) {
    if (boost::iequals(setting.value.text, "null") || setting.value.text == "???")
      setting.value.text = "None";
    source.put(short_name(name), std::move(setting));
  }
}

SourceSettings read_command(const std::string& text, const std::string& file) {
  SourceSettings source;
  put_leaves(read_overrides(text, {.file = file}, source), source);
  return source;
}

}  // namespace rehearse::verl
