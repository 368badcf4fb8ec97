#pragma once

#include <optional>
#include <span>

#include "scenarios/importers/job_files.hpp"
#include "scenarios/importers/shell/conditions.hpp"
#include "scenarios/importers/shell/tokens.hpp"

// Single commands of a script; the interpreter decides which of them are reached.
namespace rehearse::shell {

/// Carries out a command that only sets variables, such as `A=1`, `export`, `unset` or `let`. False
/// for any other. If the command may not be reached, `doubt` is the `unknown` to put on each word that it
/// assigns.
bool assign_variables(std::span<const Token> command, const std::string& doubt, Expander& expander);

/// The assignments that a command starts with.
std::span<const Token> leading_assignments(std::span<const Token> command);

/// Without `time`, `command` or `builtin` before it.
std::span<const Token> without_prefix(std::span<const Token> command);

/// Carries out the assignments of `let` or `(( ))`, and gives its outcome.
Truth assign_by_arithmetic(const std::string& formulas, const std::string& doubt, Expander& expander);

/// The commands whose output `eval` or `export` takes for assignments, as in `export $(cat .env)`.
std::optional<std::string> evaluated_commands(std::span<const Token> command);

/// The variables that a command exports, or sets for the program that it starts.
void note_exports(std::span<const Token> command, std::map<std::string, int>& lines);

/// Where each `--flag` and each `dotted.name=` is written.
void note_lines(std::span<const Token> command, std::map<std::string, int>& lines);

Words expand_words(std::span<const Token> command, Expander& expander);

/// The outcome of `[`, `[[` or `test`. Only files of the project are known to exist.
Truth run_test(std::span<const Token> command, Expander& expander, const JobFiles& files);

}  // namespace rehearse::shell
