#pragma once

#include <fmt/format.h>

#include "scenarios/importers/shell/commands.hpp"
#include "scenarios/importers/shell/script.hpp"

namespace rehearse::shell {

using Tokens = std::span<const Token>;

/// Whether a piece of the script is reached, and the line of the condition that leaves this open.
struct Reached {
  Truth truth = Truth::yes;
  int line = 0;

  [[nodiscard]] Reached when(Truth condition, int condition_line) const {
    return {std::min(truth, condition), condition == Truth::maybe ? condition_line : line};
  }
  [[nodiscard]] std::string doubt() const {
    return truth == Truth::maybe ? unknown(fmt::format("the condition or loop on line {}", line)) : "";
  }
};

/// Follows a script. control.cpp has its compound commands, and script.cpp its simple ones.
class Interpreter {
 public:
  Interpreter(const Place& start, const Invocation& invocation, JobFiles& files, SourceSettings& source);
  std::vector<ShellCommand> read(const std::string& text);

 private:
  /// What a subshell cannot change for its parent.
  struct State {
    std::string folder{kOwnFolder};
    Words earlier_folders;  // For `popd`.
    Words launcher;         // What stands before `bash -c` or another script, such as srun and its flags.
    std::map<std::string, int> exports;  // With their lines.
  };

  void run_text(const std::string& text, Reached reach, std::optional<int> first_line = std::nullopt);
  Truth run_block(Tokens& rest, Reached reach);
  Truth run_pipeline(Tokens& rest, Reached reach);
  Truth run_command(Tokens& rest, Reached reach);
  void run_if(Tokens& rest, Reached reach);
  void run_case(Tokens& rest, Reached reach);
  void run_for(Tokens& rest, Reached reach);
  void run_loop(Tokens& rest, Reached reach, const std::function<Truth(int round)>& goes_on);
  void define_function(Tokens& rest);
  Truth in_subshell(const std::function<Truth()>& run);
  [[nodiscard]] bool skips(Reached reach) const { return reach.truth == Truth::no || !jump_.empty(); }

  Truth run_redirected(Tokens command, Reached reach);
  Truth run_simple(Tokens command, Reached reach);
  Truth run_words(Words words, Reached reach);
  std::optional<Truth> run_builtin(const Words& words, Reached reach);
  std::optional<Truth> fill_variables(const Words& words, Reached reach);
  Truth next_option(const std::string& letters, const std::string& name);
  bool run_inner_script(const Words& words, Reached reach);
  Truth source(const std::string& path, Reached reach);
  void run_file(const JobFile& file, Reached reach);
  void submit(const std::string& text, const Place& start);
  Words set_arguments(Words arguments);
  std::string output_of(const std::string& commands, Reached reach);
  [[nodiscard]] std::string unknown_output() const;
  void record(const Words& words);

  Expander expander_;
  JobFiles& files_;
  SourceSettings& source_;
  State state_;
  std::map<std::string, std::vector<Token>> functions_;
  std::map<std::string, int> lines_;
  std::vector<ShellCommand> commands_;
  Words open_files_;
  std::optional<std::string> input_;  // Of the command that runs.
  int line_of_input_ = 0;             // If that is a here-document.
  std::string output_;
  std::string jump_;       // `break`, `continue` or `return`, until it has arrived.
  bool may_jump_ = false;  // A loop may have been left.
  bool nested_ = false;    // The text is not the main script's own, so its lines are not either.
  bool joined_ = false;    // A line has been joined to the command before it.
  int depth_ = 0;
};

}  // namespace rehearse::shell
