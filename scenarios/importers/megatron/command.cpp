#include <fmt/format.h>

#include <algorithm>

#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/megatron/megatron.hpp"
#include "scenarios/importers/shell/launch.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse::megatron {
namespace {

using shell::Words;
using Setting = SourceSettings::Setting;

/// Megatron has no short flags, so a word with one dash is a value.
bool is_long_flag(const std::string& word) { return word.starts_with("--") && shell::is_flag(word); }

bool is_landmark(const std::string& word) {
  return matches_any(word,
                     "--num-layers* --hidden-size* --seq-length* --micro-batch-size* --global-batch-size* "
                     "--tensor-model-parallel-size*");
}

/// `--no-x` and `--disable-x` set `x` to false.
void put_flag(std::string name, Setting setting, SourceSettings& source) {
  std::ranges::replace(name, '-', '_');
  for (const std::string_view prefix : {"no_", "disable_"}) {
    if (!setting.bare || !name.starts_with(prefix)) continue;
    name.erase(0, prefix.size());
    setting.value.text = "False";
  }
  source.put(name, std::move(setting));
}

shell::ShellCommand launch_of(const shell::Script& script, const std::string& file, SourceSettings& source) {
  std::vector<shell::ShellCommand> launches = script.commands;
  std::erase_if(launches, [](const shell::ShellCommand& command) {
    return std::ranges::none_of(command.words, is_landmark);
  });
  if (launches.empty()) {
    throw InputError({.file = file},
                     "no command in this file passes Megatron's flags; add the line that starts training");
  }
  return shell::first_launch(launches, source);
}

/// Whether a word is an unknown that stands for more flags, and not for the value of the one before.
bool hides_flags(const std::string& word, bool follows_flag) {
  const std::string cause = shell::unknown_in(word);
  if (cause.empty() || word != shell::unknown(cause)) return false;
  return !follows_flag || matches_any(cause, "*ARGS *OPTS *OPTIONS *FLAGS *args *opts *options *flags");
}

Setting setting_from(const std::string& flag, Words values, const Place& place) {
  // The last folders name a tokenizer, wherever `$HOME` is.
  if (matches_any(flag, "--tokenizer-model --vocab-file --merge-file") && values.size() == 1 &&
      matches_any(shell::known_end(values[0]), "*/?*"))
    values[0] = shell::known_end(values[0]);
  Setting setting = shell::setting_of(flag, values, place);
  const bool takes_list =
      matches_any(flag, "--recompute-modules* --cp-comm-type* *-freq* *-layout* --window-size*");
  setting.stray_words =
      values.size() > 1 && !takes_list &&
      !std::ranges::all_of(values, [](const std::string& word) { return parse_number(word).has_value(); });
  return setting;
}

void read_flags(const Words& words, const shell::Script& script, Place place, SourceSettings& source) {
  const int command_line = place.line;
  for (auto word = words.begin(); word != words.end();) {
    const std::string flag = is_long_flag(*word) ? *word++ : "";
    Words values;
    for (; word != words.end() && !is_long_flag(*word); ++word) {
      if (hides_flags(*word, !flag.empty() && values.empty())) {
        source.leave_out_part(shell::unknown_in(*word), {place.file, command_line},
                              "the file does not settle it, so flags in it are missed");
      } else {
        values.push_back(*word);
      }
    }
    if (flag.empty()) continue;
    const std::string name = shell::known_start(flag);
    place.line = script.flag_lines.contains(name) ? script.flag_lines.at(name) : command_line;
    put_flag(name.substr(name.find_first_not_of('-')), setting_from(flag, values, place), source);
  }
}

/// Megatron's flags follow the program; a bare list of flags has none.
Words::const_iterator start_of_flags(const Words& words, const std::string& file, int line) {
  const auto landmark = std::ranges::find_if(words, is_landmark);
  for (auto word = landmark; word != words.begin(); --word) {
    const std::string& before = word[-1];
    if (matches_any(
            before,
            "*pretrain_bert.py *pretrain_t5.py *pretrain_mamba.py *pretrain_hybrid.py *pretrain_vlm.py")) {
      throw InputError({file, line},
                       fmt::format("got '{}'; only GPT-style models can be simulated", last_name_in(before)));
    }
    if (before.ends_with(".py")) return word;
  }
  // The program may be an unknown variable, so start after the last flag of a launcher.
  for (auto word = landmark; word != words.begin(); --word) {
    if (shell::sizes_job(word[-1])) return word;
  }
  return words.begin();
}

}  // namespace

bool is_command(const std::string& text) {
  return std::ranges::any_of(
      Words{"--num-layers", "--hidden-size", "--tensor-model-parallel-size", "--micro-batch-size"},
      [&](const std::string& flag) { return text.find(flag) != std::string::npos; });
}

SourceSettings read_command(const std::string& text, const std::string& file) {
  if (text.size() > kMegabyte)
    throw InputError({.file = file},
                     "this is over 1 MB and has no dump of arguments; import only the command");
  SourceSettings source;
  const shell::Script script = shell::read_script(text, file, shell::read_directives(text, file, source));
  const shell::ShellCommand launch = launch_of(script, file, source);
  const Words words = shell::separated(launch.words);
  const auto flags = start_of_flags(words, file, launch.line);
  shell::read_launcher({words.begin(), std::min(flags + 1, words.end())}, {file, launch.line}, source);
  read_flags({flags, words.end()}, script, {file, launch.line}, source);
  shell::skip_flags({words.begin(), flags}, source);
  shell::note_gaps(script, {.file = file}, source);
  return source;
}

}  // namespace rehearse::megatron
