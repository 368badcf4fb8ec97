#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/readers/dictionary.hpp"
#include "scenarios/importers/readers/readers.hpp"
#include "scenarios/importers/shell/launchers.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

using shell::Words;
using Word = Words::const_iterator;

constexpr std::string_view kConfigFiles = "*.yaml *.yml *.json *.toml";

/// A longer word with one dash is a value.
bool starts_option(const std::string& word) {
  return shell::is_flag(word) && (word.starts_with("--") || word.size() <= 4);
}

/// The name in `name=value`, `+name=value` or `~name`. A token in base 64 has none to show.
std::string overridden_by(const std::string& word) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@/";
  if (matches_any(word, "activation[-_]checkpoint:*"))
    return "activation_checkpoint";  // A subcommand of tyro.
  const std::size_t start = std::min(word.find_first_not_of("+~ "), word.size());
  const std::size_t end = word.find_first_not_of(kLetters, start);
  if (end == std::string::npos)
    return matches_any(word, "~[a-z]*.*") && word.find('/') == std::string::npos ? word.substr(1) : "";
  const bool padded = word.ends_with("==") || (end + 1 == word.size() && word.find('.') == std::string::npos);
  return word[end] == '=' && !padded ? word.substr(start, end - start) : "";
}

/// Whether a word is an unknown that stands for more flags, and not for the value of the one before.
bool hides_flags(const std::string& word, bool awaits_value) {
  const std::string cause = shell::unknown_in(word);
  if (cause.empty() || word != shell::unknown(cause)) return false;
  return !awaits_value || matches_any(cause, "*ARGS *OPTS *OPTIONS *FLAGS *args *opts *options *flags");
}

/// The end if it is not among the words, as in a bare list of flags.
Word program_among(const Words& words, std::string_view programs) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string before = word == words.begin() ? "" : word[-1];
    const std::string name = name_of_file(*word);
    if (matches_any(name, "torch.distributed.* *launch*.py *.launcher.* accelerate.* deepspeed.* venv pip"))
      continue;
    const bool of_option = starts_option(before) && !matches_any(before, "--no-sync --frozen --ipc=host");
    if (name.ends_with(".py") || matches_any(before, "-m --module") ||
        (!of_option && matches_any(name, programs)))
      return word;
  }
  return words.end();
}

class ArgumentReader {
 public:
  ArgumentReader(const shell::ShellCommand& command, SourceSettings& source)
      : command_(command), source_(source) {}

  void read(Word word, Word end) {
    while (word != end) {
      const std::string flag = starts_option(*word) ? *word++ : "";
      Words values;
      for (bool overridden = false; word != end && !starts_option(*word); ++word) {
        const bool awaits_value = !flag.empty() && values.empty();
        const std::string name = overridden_by(*word);
        if (hides_flags(*word, awaits_value)) {
          source_.leave_out_part(shell::unknown_in(*word), command_.place,
                                 "the file does not settle it, so flags in it are missed");
        } else if (!name.empty() &&
                   (!awaits_value || matches_any(name, "actor_rollout_ref.* algorithm.* trainer.* data.*"))) {
          put(name, word->starts_with('~') ? "" : word->substr(word->find_first_of("=:") + 1),
              place_of(name, *word));
          overridden = true;
        } else if (!overridden) {
          values.push_back(*word);
        }
      }
      if (!flag.empty()) put_flag(flag, values);
    }
  }

 private:
  [[nodiscard]] Place place_of(const std::string& name, const std::string& word) const {
    const auto line = command_.lines.find(word.substr(0, word.find('=')));
    return {command_.place.file, line != command_.lines.end() ? line->second : command_.place.line, name};
  }

  /// `--no-x` sets `x` to false.
  void put_flag(const std::string& flag, const Words& values) {
    const std::string known = shell::known_start(flag);
    std::string name = known.substr(known.find_first_not_of('-'));
    std::ranges::replace(name, '-', '_');
    const std::size_t last = name.rfind('.') + 1;
    const bool negates = values.empty() && name.compare(last, 3, "no_") == 0;
    if (negates) name.erase(last, 3);
    Setting& setting =
        put(name, values.empty() ? (negates ? "False" : "True") : fmt::format("{}", fmt::join(values, " ")),
            place_of(known, known));
    if (known != flag) setting.doubt = shell::unknown_in(flag);
    setting.bare = values.empty();
    setting.several = values.size() > 1 && !std::ranges::all_of(values, [](const std::string& word) {
                        return parse_number(word).has_value();
                      });
  }

  /// A dictionary also gives a setting for each of its entries.
  Setting& put(const std::string& name, std::string value, const Place& place) {
    boost::trim_if(value, [](char letter) { return letter == '\'' || letter == '"' || letter == ' '; });
    if (value.starts_with('{')) DictionaryReader(name, source_.leaves).read(value, place);
    Setting& setting = source_.leaves[name] = setting_of(value, place);
    setting.read = value.starts_with('{') && source_.has(name + ".*");
    return setting;
  }

  const shell::ShellCommand& command_;
  SourceSettings& source_;
};

/// The path of the config that a command names. Hydra's and torchtitan's have several parts.
std::string config_named_by(const std::string& argument, SourceSettings& source) {
  if (matches_any(argument, kConfigFiles)) return argument;
  if (source.has("module") || matches_any(source.peek("launch.program"), "run_train.sh torchtitan.*")) {
    const std::string module = source.peek(source.has("module") ? "module" : "environ.MODULE");
    if (!module.empty())
      return fmt::format("torchtitan/models/{}/config_registry.py", module.substr(module.rfind('.') + 1));
    if (source.has("environ.CONFIG_FILE") && !source.has("job.config_file"))
      return source.peek("environ.CONFIG_FILE");
  }
  for (const std::string name : {"config", "config_file", "config_path", "job.config_file"}) {
    if (!matches_any(source.peek(name), kConfigFiles)) continue;
    source.leaves.at(name).read = true;
    return source.peek(name);
  }
  const std::string name = source.peek(source.has("cn") ? "cn" : "config_name");
  if (name.empty() || matches_any(name, "*ppo_trainer* *ppo_megatron_trainer*")) return "";
  return fmt::format("{}/{}{}", source.has("config_path") ? source.peek("config_path") : ".", name,
                     name.ends_with(".yaml") ? "" : ".yaml");
}

}  // namespace

void read_command(const shell::ShellCommand& command, std::string_view programs, JobFiles& files,
                  SourceSettings& source) {
  const Words words = shell::separated(command.words);
  auto first = program_among(words, programs);
  std::string argument;
  if (first == words.end()) {  // It may be an unknown variable, so start after the last flag of a launcher.
    const auto size = std::find_if(words.rbegin(), words.rend(), shell::sizes_job);
    first = size == words.rend() ? words.begin() : size == words.rbegin() ? words.end() : size.base() + 1;
    shell::read_launcher({words.begin(), first}, command.place, source);
  } else {
    shell::read_launcher({words.begin(), first}, command.place, source);
    std::string program = name_of_file(shell::known_end(*first));
    source.observe("launch.path", *first);
    for (++first; first != words.end() && !starts_option(*first) && overridden_by(*first).empty() &&
                  !hides_flags(*first, true);
         ++first) {
      argument = *first;
      program += ":" + last_name_in(shell::known_start(argument));
    }
    source.observe("launch.program", program, command.place);
    source.observe("launch.argument", argument, {command.place.file, command.place.line, "the model"});
  }
  source.observe("launch.script", command.place.file);
  source.leaves.insert(command.environment.begin(), command.environment.end());
  ArgumentReader(command, source).read(first, words.end());

  const std::string path = config_named_by(source.peek("launch.argument"), source);
  const std::optional<JobFile> config = path.empty() ? std::nullopt : files.open(path, true);
  if (!config && !path.empty()) source.observe("launch.missing", last_name_in(path), command.place);
  if (!config) return;
  if (path.ends_with(".py"))
    return read_python_config(*config, source.peek(source.has("config") ? "config" : "environ.CONFIG"),
                              source);
  source.observe("launch.config_file", config->name);
  read_config(*config, "", files, source);
}

}  // namespace rehearse
