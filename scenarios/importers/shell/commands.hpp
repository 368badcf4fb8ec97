#pragma once

#include <span>

#include "scenarios/importers/shell/conditions.hpp"
#include "scenarios/importers/shell/script.hpp"
#include "scenarios/importers/shell/tokens.hpp"

// Single commands of a script; script.cpp decides which of them are reached.
namespace rehearse::shell {

/// Carries out the assignments that a command starts with, and returns the rest of it. If the command may not
/// be reached, `doubt` is the `unknown` to put on each word that it assigns.
std::span<const Token> assign_variables(std::span<const Token> command, const std::string& doubt,
                                        Expander& expander);

/// The variables that a command exports, or sets for the program that it starts.
void note_exports(std::span<const Token> command, std::map<std::string, int>& lines);

void note_flag_lines(std::span<const Token> command, std::map<std::string, int>& lines);

Words expand_words(std::span<const Token> command, Expander& expander);

/// The outcome of `[`, `[[` or `test`. Only files beside the script are known to exist.
Truth run_test(std::span<const Token> command, Expander& expander);

}  // namespace rehearse::shell
