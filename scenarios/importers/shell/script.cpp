#include "scenarios/importers/shell/script.hpp"

#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <utility>

#include "scenarios/importers/shell/arithmetic.hpp"
#include "scenarios/importers/shell/interpreter.hpp"
#include "scenarios/importers/shell/launchers.hpp"
#include "scenarios/importers/shell/printing.hpp"

namespace rehearse::shell {
namespace {

/// Files and commands that only set up the shell, Python or modules.
constexpr std::string_view kEnvironmentFiles =
    "*/activate */conda.sh */mamba.sh */.bashrc */.bash_profile */.profile */.zshrc */etc/profile "
    "*/etc/bashrc "
    "*/profile.d/* */init/bash */setup-env.sh */setvars.sh */[Aa]scend/*";
constexpr std::string_view kEnvironmentCommands =
    "*conda* *mamba* *pyenv* *direnv* *spack* *module* *lmod* *brew* *pixi* ssh-agent* dircolors*";
constexpr std::string_view kShells = "bash */bash sh */sh zsh sbatch qsub";

/// What messages call a file. Any other name might be a secret.
std::string label_of_file(const std::string& path) {
  const std::string name = name_of_file(path);
  return name == last_name_in(path) && matches_any(name, "*.sh *.bash *.env *.cfg *.conf *rc")
             ? name
             : "a sourced file";
}

}  // namespace

Interpreter::Interpreter(const Place& start, const Invocation& invocation, JobFiles& files,
                         SourceSettings& source)
    : expander_(start.file), files_(files), source_(source), open_files_{files.own_name(start.file)} {
  expander_.place = start;
  expander_.output_of = [this](const std::string& commands) { return output_of(commands, {}); };
  expander_.variables = {{"0", open_files_}, {"BASH_SOURCE", open_files_}, {"PWD", {state_.folder}}};
  set_arguments(invocation.arguments);
  for (const auto& [name, value] : invocation.environment) {
    expander_.variables[name] = {value};
    state_.exports[name] = 0;
  }
}

std::vector<ShellCommand> Interpreter::read(const std::string& text) {
  submit(text, expander_.place);
  run_text(text, {}, expander_.place.line);
  if (!expander_.assumed_empty.empty())
    source_.assume(
        fmt::format("What the file tests but does not set is taken as empty: ${}. Give a value with --env.",
                    fmt::join(expander_.assumed_empty, ", $")));
  for (ShellCommand& command : commands_) {
    for (auto& [name, setting] : command.environment)
      setting.read = expander_.looked_up.contains(setting.value.place.key) &&
                     !matches_any(name, "*NCCL_* *NVTE_* *CUDA_*");
  }
  return std::move(commands_);
}

/// The launcher's flags win over a script's directives.
void Interpreter::submit(const std::string& text, const Place& start) {
  read_directives(text, start, source_);
  read_launcher(separated(state_.launcher), expander_.place, source_);
  for (const auto& [name, value] : variables_of_queue(source_)) expander_.variables.try_emplace(name, value);
  const std::string nodes = file_of_nodes(source_);
  if (nodes.empty()) return;
  expander_.variables["PBS_NODEFILE"] = {"/pbs-nodes"};
  files_.written["pbs-nodes"] = {start.file, nodes};
}

Truth Interpreter::run_redirected(Tokens command, Reached reach) {
  expander_.spend(command.size());
  if (skips(reach)) return Truth::maybe;
  std::vector<Token> words;
  std::optional<std::pair<std::string, bool>> target;  // With whether it is appended to.
  for (const Token& token : command) {
    if (token.arrow.empty()) words.push_back(token);
    if (matches_any(token.arrow, "> >> 1> &> &>>"))
      target = {name_of_file(expander_.text(token.text)), token.arrow.ends_with(">>")};
    if (token.arrow == "<")
      input_ = files_.open(path_from(state_.folder, expander_.text(token.text)))
                   .value_or(JobFile{"", unknown_output()})
                   .text;
    if (token.arrow == "<<<") input_ = expander_.text(token.text) + "\n";
    if (token.arrow != "<<" && token.arrow != "<<'") continue;
    if (!nested_) note_lines({&token, 1}, lines_);
    input_ = token.arrow == "<<" ? expander_.document(token.text) : token.text;
    line_of_input_ = token.line;
  }
  const std::size_t start = output_.size();
  const Truth outcome = run_simple(words, reach);
  if (target) {
    JobFile& file = files_.written[target->first];
    file = {target->first, (target->second ? file.text : "") + output_.substr(start)};
    output_.resize(start);
  }
  input_.reset();
  line_of_input_ = 0;
  return outcome;
}

Truth Interpreter::run_simple(Tokens command, Reached reach) {
  if (command.empty()) return Truth::yes;
  const std::string& name = command.front().text;
  if (name == "[" || name == "[[" || name == "test") return run_test(command, expander_, files_);
  if (!nested_ && name != "echo" && name != "printf") note_lines(command, lines_);
  if (const std::optional<std::string> commands = evaluated_commands(command)) {
    const std::string printed =
        matches_any(*commands, kEnvironmentCommands) ? "" : output_of(*commands, reach);
    if (printed.find(unknown_output()) != std::string::npos)
      expander_.doubt_defaults(unknown_in(unknown_output()));
    run_text((name == "export" ? "export " : "") + printed, reach);
    return Truth::yes;
  }
  if (name == "env") command = command.subspan(1);
  const Tokens assignments = leading_assignments(command);
  const Tokens program = assignments.size() < command.size() ? command.subspan(assignments.size()) : command;
  if (name == "export") note_exports(program, state_.exports);
  if (assign_variables(program, reach.doubt(), expander_)) return Truth::yes;
  const Words words = expand_words(program, expander_);
  if (words.empty()) return Truth::yes;
  const auto run = [&] {
    note_exports(command, state_.exports);
    assign_variables(assignments, reach.doubt(), expander_);
    return run_words(words, reach);
  };
  const bool keeps_variables = assignments.empty() || matches_any(words[0], "source . read");
  if (words[0] == "read" && !assignments.empty()) {  // Its `IFS=` holds only for it.
    const Words separators = expander_.variables["IFS"];
    const Truth outcome = run();
    expander_.variables["IFS"] = separators.empty() ? Words{" "} : separators;
    return outcome;
  }
  return keeps_variables ? run() : in_subshell(run);
}

Truth Interpreter::run_words(Words words, Reached reach) {
  if (const std::optional<Truth> outcome = run_builtin(words, reach)) return *outcome;
  if (const std::optional<Truth> outcome = fill_variables(words, reach)) return *outcome;
  if (functions_.contains(words[0])) {
    const std::vector<Token> body = functions_.at(words[0]);
    for (const Token& token : body) expander_.spend(token.text.size() + token.items.size());
    const Words outer = set_arguments({words.begin() + 1, words.end()});
    Tokens rest = body;
    run_block(rest, reach);
    set_arguments(outer);
    jump_.clear();
    return Truth::maybe;
  }
  if (words.size() > 2 && words[0] == "sed" && words[1].starts_with("-i"))
    files_.written[name_of_file(words.back())] = {"", unknown_output()};
  if (words.size() > 1 && matches_any(words[0], "cat grep wc sort uniq sed")) {
    if (const std::optional<JobFile> file = files_.open(path_from(state_.folder, words.back()))) {
      input_ = file->text;
      words.pop_back();
    }
  }
  if (const std::optional<std::string> printed =
          printed_by(words, state_.folder, input_.value_or(unknown_output()))) {
    expander_.spend(printed->size());
    output_ += doubted(*printed, reach.doubt());
    return Truth::yes;
  }
  if (!run_inner_script(words, reach)) record(words);
  output_ += unknown_output();
  return Truth::maybe;
}

std::optional<Truth> Interpreter::run_builtin(const Words& words, Reached reach) {
  const std::string& name = words[0];
  const std::string argument = words.size() > 1 ? words[words.size() > 2 && words[1] == "--" ? 2 : 1] : "";
  if (name == "source" || name == ".") return source(argument, reach);
  if (name == "eval") {
    run_text(fmt::format("{}", fmt::join(words.begin() + 1, words.end(), " ")), reach);
  } else if (name == "cd" || name == "pushd") {
    if (name == "pushd") state_.earlier_folders.push_back(state_.folder);
    state_.folder = doubted(path_from(state_.folder, argument), reach.doubt());
    expander_.variables["PWD"] = {state_.folder};
  } else if (name == "popd" && !state_.earlier_folders.empty()) {
    state_.folder = state_.earlier_folders.back();
    state_.earlier_folders.pop_back();
  } else if (name == "shift") {
    const Words& all = expander_.variables["@"];
    set_arguments(
        {all.begin() + std::clamp<std::int64_t>(whole_number(argument).value_or(1), 0, std::ssize(all)),
         all.end()});
  } else if (name == "set" && words.size() > 1 && words[1] == "--") {
    set_arguments({words.begin() + 2, words.end()});
  } else if (matches_any(name, "break continue return")) {
    if (reach.truth == Truth::yes) jump_ = name;
    may_jump_ = true;
  } else if (!matches_any(name, "true false : mkdir set exit")) {
    return std::nullopt;
  }
  return truth(name != "false");
}

/// `read`, `printf -v` and their like.
std::optional<Truth> Interpreter::fill_variables(const Words& words, Reached reach) {
  const std::string& name = words[0];
  const std::string open = unknown(fmt::format("`{}` on line {}", name, expander_.place.line));
  if (name == "getopts" && words.size() > 2) return next_option(words[1], words[2]);
  if (name == "printf" && words.size() > 3 && words[1] == "-v") {
    Words command(words.begin() + 2, words.end());
    command[0] = name;
    expander_.variables[words[2]] = {doubted(printed_by(command, "", "").value_or(open), reach.doubt())};
    return Truth::yes;
  }
  if (!matches_any(name, "read mapfile readarray")) return std::nullopt;
  Words names(words.begin() + 1, words.end());
  std::erase_if(names,
                [](const std::string& word) { return word.empty() || name_length(word) != word.size(); });
  const bool known = name == "read" && input_ && !names.empty();
  const bool whole = std::ranges::count(words, "-d") > 0;
  std::string line = known ? input_->substr(0, whole ? std::string::npos : input_->find('\n')) : open;
  for (const char separator : fmt::format("{}", fmt::join(expander_.variables["IFS"], "")))
    std::ranges::replace(line, separator, ' ');
  const Words fields = blank_separated(doubted(line, reach.doubt()));
  for (std::size_t at = 0; at < names.size(); ++at) {
    const auto first = fields.begin() + static_cast<std::ptrdiff_t>(std::min(at, fields.size()));
    const Words own(first, at + 1 < names.size() && first != fields.end() ? first + 1 : fields.end());
    const bool is_array =
        std::ranges::any_of(words, [](const std::string& word) { return matches_any(word, "-*a"); });
    expander_.variables[names[at]] = !unknown_in(line).empty() && !whole ? Words{open}
                                     : is_array                          ? own
                                                : Words{fmt::format("{}", fmt::join(own, " "))};
  }
  return Truth::maybe;
}

/// `getopts`, for options that are words of their own.
Truth Interpreter::next_option(const std::string& letters, const std::string& name) {
  std::map<std::string, Words>& variables = expander_.variables;
  const Words arguments = variables["@"];
  const auto at = static_cast<std::size_t>(whole_number(expander_.text("${OPTIND:-1}")).value_or(1) - 1);
  if (at >= arguments.size() || !matches_any(arguments[at], "-[!-]*")) return Truth::no;
  const bool has_value = letters.find(arguments[at].substr(1, 1) + ":") != std::string::npos;
  const bool apart = has_value && arguments[at].size() == 2 && at + 1 < arguments.size();
  variables[name] = {arguments[at].substr(1, 1)};
  variables["OPTARG"] = {apart ? arguments[at + 1] : arguments[at].substr(2)};
  variables["OPTIND"] = {std::to_string(at + (apart ? 3 : 2))};
  return Truth::yes;
}

/// What a shell or a batch system is given after `-c`, as a file, or as its input. False if there is none.
bool Interpreter::run_inner_script(const Words& words, Reached reach) {
  const auto is_shell = [](const std::string& word) { return matches_any(word, kShells); };
  const auto shell = std::ranges::find_if(words, is_shell);
  const auto option =
      std::adjacent_find(shell, words.end(), [&](const std::string& word, const std::string& next) {
        return (is_shell(word) || matches_any(word, "-[elux]")) && matches_any(next, "-c -[a-z]*c");
      });
  const bool starts_files = shell != words.end() || matches_any(words[0], "srun mpirun nohup exec");
  const auto last = starts_files ? words.end() : words.begin() + 1;
  const auto path = std::find_if(words.begin(), last, [](const std::string& word) {
    return matches_any(word, "*.sh *.slurm *.sbatch *.sub *.pbs *.bash");
  });
  const bool inlined = words.end() - option > 2;
  const std::optional<JobFile> file =
      inlined || path == last ? std::nullopt : files_.open(path_from(state_.folder, *path));
  const bool piped = !inlined && path == last && input_ && (shell != words.end() || words[0] == "ssh");
  if (!inlined && !file && !piped) return false;
  in_subshell([&] {
    state_.launcher.insert(state_.launcher.end(), words.begin(),
                           inlined ? option
                           : file  ? path
                                   : words.end());
    if (inlined) {
      run_text(option[2], reach);
    } else if (file) {
      std::erase_if(expander_.variables, [&](const auto& variable) {
        return !state_.exports.contains(variable.first) && !variable.first.starts_with("SLURM_") &&
               variable.first != "PWD";
      });
      set_arguments({path + 1, words.end()});
      expander_.variables["0"] = {files_.own_name(file->name)};
      submit(file->text, {file->name, 1});
      run_file(*file, reach);
    } else {
      const std::string text = *std::exchange(input_, std::nullopt);
      const int line = line_of_input_ > 0 ? line_of_input_ : expander_.place.line;
      submit(text, {expander_.place.file, line});
      run_text(text, reach, line);
    }
    return Truth::maybe;
  });
  return true;
}

Truth Interpreter::source(const std::string& path, Reached reach) {
  const std::optional<JobFile> file = files_.open(path_from(state_.folder, path));
  if ((!file || file->stands_in) && matches_any("/" + path, kEnvironmentFiles)) return Truth::yes;
  if (!file || (file->stands_in && std::ranges::count(open_files_, files_.own_name(file->name)) > 0)) {
    source_.leave_out_part(label_of_file(path), expander_.place,
                           "it is not beside the script, so it is not read");
    expander_.doubt_defaults(label_of_file(path) + " (not beside the script)");
    return Truth::maybe;
  }
  if (file->stands_in)
    source_.assume(fmt::format("Line {} is taken to mean the file of that name beside the script.",
                               expander_.place.line));
  run_file(*file, reach);
  return Truth::yes;
}

void Interpreter::run_file(const JobFile& file, Reached reach) {
  const std::string name = files_.own_name(file.name);
  if (std::ranges::count(open_files_, name) > 0) return;
  try {
    tokenize(file.text, {});
  } catch (const InputError&) {
    throw InputError(
        expander_.place,
        fmt::format("{} cannot be read as a shell script; close its quotes and brackets, or remove this line",
                    label_of_file(file.name)));
  }
  const Words outer_name = std::exchange(expander_.variables["BASH_SOURCE"], {name});
  open_files_.push_back(name);
  run_text(file.text, reach);
  open_files_.pop_back();
  jump_.clear();
  expander_.variables["BASH_SOURCE"] = outer_name;
}

/// Returns those that it replaces.
Words Interpreter::set_arguments(Words arguments) {
  std::map<std::string, Words>& variables = expander_.variables;
  for (std::size_t at = 1; at <= variables["@"].size(); ++at) variables.erase(std::to_string(at));
  for (std::size_t at = 0; at < arguments.size(); ++at) variables[std::to_string(at + 1)] = {arguments[at]};
  expander_.spend(arguments.size() * sizeof(Words));
  variables["#"] = {std::to_string(arguments.size())};
  return std::exchange(variables["@"], std::move(arguments));
}

std::string Interpreter::output_of(const std::string& commands, Reached reach) {
  const std::pair outer(std::exchange(output_, ""), std::exchange(input_, std::nullopt));
  in_subshell([&] {
    run_text(commands, reach);
    return Truth::maybe;
  });
  std::string printed = boost::trim_right_copy_if(output_, [](char letter) { return letter == '\n'; });
  std::tie(output_, input_) = outer;
  return printed;
}

std::string Interpreter::unknown_output() const {
  return unknown(fmt::format("a command's output on line {}", expander_.place.line));
}

// A line that starts with a flag or an override has lost the backslash before it.
void Interpreter::record(const Words& words) {
  const bool overrides = matches_any(words[0], "[a-z+]*.*=*") && words[0].find('.') < words[0].find('=');
  if (commands_.empty() || (!words[0].starts_with("--") && !overrides)) {
    ShellCommand& command = commands_.emplace_back(ShellCommand{state_.launcher, expander_.place});
    for (const auto& [name, line] : state_.exports) {
      const auto value = expander_.variables.find(name);
      if (value == expander_.variables.end() || value->second.empty()) continue;
      expander_.spend(value->second[0].size());
      command.environment["environ." + name] =
          setting_of(value->second[0], {expander_.place.file, line, name});
    }
    for (const std::string& word : state_.launcher) expander_.spend(word.size());
  } else if (overrides && expander_.place.line != commands_.back().place.line &&
             !std::exchange(joined_, true)) {
    source_.assume(
        fmt::format("Line {} starts with an override, and is read as part of the command before it. A shell "
                    "needs a backslash for that.",
                    expander_.place.line));
  }
  ShellCommand& command = commands_.back();
  command.words.insert(command.words.end(), words.begin(), words.end());
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find_first_of("= "));
    if (lines_.contains(name)) command.lines[name] = lines_.at(name);
  }
}

std::vector<ShellCommand> read_script(const std::string& text, const Place& start,
                                      const Invocation& invocation, JobFiles& files, SourceSettings& source) {
  return Interpreter(start, invocation, files, source).read(text);
}

}  // namespace rehearse::shell
