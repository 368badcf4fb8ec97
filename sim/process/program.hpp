#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sim/units.hpp"

namespace rehearse {

/// A user's own program, as a scenario names it.
struct Command {
  std::string line;  ///< For the shell.
  std::optional<std::string> folder;
  Seconds timeout{10};  ///< For each answer.
};

/// Scenario files get passed around, so none may start a program until this is called. Call it before forking
/// workers.
void allow_programs();

bool programs_allowed();

/// A running program that answers each line with a line. It ends with this object, and so do its children.
class Program {
 public:
  /// Whatever goes wrong with it is an `InputError` at `key`.
  Program(const Command& command, std::string key);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  std::string ask(const std::string& line);

  /// Adds the last of what the program wrote to its standard error.
  std::string with_last_messages(const std::string& problem);

 private:
  struct Running;
  [[noreturn]] void refuse(const std::string& problem);

  [[noreturn]] void refuse_end();

  std::string key_;
  Seconds timeout_;
  std::unique_ptr<Running> running_;
};

}  // namespace rehearse
