#pragma once

#include "scenarios/importers/shell/expander.hpp"

namespace rehearse::shell {

struct ShellCommand {
  Words words;
  int line = 0;
};

/// A file that a script names with `source`, and that was not read from where it says.
struct MissingFile {
  std::string label;
  int line = 0;
  bool has_namesake = false;  ///< The file of that name beside the script was read instead.
};

/// What a script would do, found without running anything.
struct Script {
  std::vector<ShellCommand> commands;
  std::map<std::string, int> flag_lines;  ///< Where each `--flag` was last written.
  std::set<std::string> assumed_empty;    ///< Variables that conditions test and the script does not set.
  std::map<std::string, int> exports;     ///< Where each variable was last put in the environment.
  std::set<std::string> looked_up;        ///< Variables whose values it uses itself.
  std::vector<MissingFile> missing_files;
};

/// Follows assignments, `if`, `case`, functions, `eval`, `bash -c` and `source`. What is assigned in a loop,
/// or under a condition that cannot be decided, is `unknown`.
Script read_script(const std::string& text, const std::string& file,
                   const std::map<std::string, Words>& environment);

}  // namespace rehearse::shell
