#include "scenarios/importers/shell/commands.hpp"

#include <algorithm>

#include "scenarios/importers/shell/arithmetic.hpp"
#include "scenarios/importers/shell/sourced_files.hpp"

namespace rehearse::shell {
namespace {

void assign_array(const Token& token, bool appends, const std::string& doubt, Expander& expander,
                  const std::string& name) {
  const Words items = expand_words(token.items, expander);
  Words& variable = expander.variables[name];
  if (!appends) variable.clear();
  for (const std::string& item : items) variable.push_back(doubted(item, doubt));
}

void assign_text(std::string value, bool appends, const std::string& doubt, Words& variable) {
  if (variable.empty()) variable.emplace_back();
  std::string& old = variable.front();
  // In `ARGS="$ARGS --flag"` only what is added is in doubt.
  const bool extends = !appends && value.starts_with(old + " ");
  if (extends) value.erase(0, old.size());
  if (!appends && !extends && value == old) return;
  // Flags that may have been replaced may also have stayed.
  if (!appends && !extends && !doubt.empty() && old.find("--") == old.find_first_not_of(" \t\n") &&
      !old.empty()) {
    old = doubted(value.empty() ? old : old + " " + value, doubt);
    return;
  }
  if (!appends && !extends) old.clear();
  old += doubted(value, doubt);
}

bool assign(const Token& token, const std::string& doubt, Expander& expander) {
  const std::string name = token.text.substr(0, name_length(token.text));
  const std::string_view rest = std::string_view(token.text).substr(name.size());
  const bool appends = rest.starts_with("+=");
  if (name.empty() || (!appends && !rest.starts_with('='))) return false;
  if (token.is_array) {
    assign_array(token, appends, doubt, expander, name);
  } else {
    std::string value = expander.text(rest.substr(appends ? 2 : 1));
    assign_text(std::move(value), appends, doubt, expander.variables[name]);
  }
  return true;
}

}  // namespace

std::span<const Token> assign_variables(std::span<const Token> command, const std::string& doubt,
                                        Expander& expander) {
  static const std::set<std::string> declarations{"export", "declare", "local", "readonly", "typeset"};
  if (!command.empty() && declarations.contains(command.front().text)) {
    for (const Token& token : command) assign(token, doubt, expander);
    return {};
  }
  if (!command.empty() && command.front().text == "unset") {
    for (const Token& token : command) expander.variables[token.text] = {doubt};
    return {};
  }
  while (!command.empty() && assign(command.front(), doubt, expander)) command = command.subspan(1);
  return command;
}

void note_exports(std::span<const Token> command, std::map<std::string, int>& lines) {
  if (command.empty()) return;
  const auto name_in = [](const Token& token) {
    const std::size_t length = name_length(token.text);
    return token.text.compare(length, 1, "=") == 0 ? token.text.substr(0, length) : "";
  };
  const bool exports = command.front().text == "export" || command.front().text == "env";
  if (exports) command = command.subspan(1);
  const auto end = std::ranges::find(command, "", name_in);
  if (!exports && end == command.end()) return;
  for (const Token& token : std::span(command.begin(), end)) lines[name_in(token)] = token.line;
}

void note_flag_lines(std::span<const Token> command, std::map<std::string, int>& lines) {
  for (const Token& token : command) {
    note_flag_lines(token.items, lines);
    int line = token.line;
    for (std::size_t at = 0; at < token.text.size(); ++at) {
      if (token.text[at] == '\n') ++line;
      if (token.text.compare(at, 2, "--") != 0) continue;
      const std::string flag = token.text.substr(at, token.text.find_first_of(" \t\n=\"'\\", at) - at);
      lines[flag] = line;
      at += flag.size() - 1;
    }
  }
}

Words expand_words(std::span<const Token> command, Expander& expander) {
  Words all;
  for (const Token& token : command) {
    for (std::string& word : expander.words(token.text)) all.push_back(std::move(word));
  }
  return all;
}

Truth run_test(std::span<const Token> command, Expander& expander) {
  Words words;
  for (const Token& token : command.subspan(1)) {
    if (token.text != "]" && token.text != "]]") words.push_back(expander.tested_text(token.text));
  }
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const bool of_file = words[at] == "-f" || words[at] == "-e" || words[at] == "-r";
    if (of_file && file_beside(expander.place.file, words[at + 1])) words[at] = "-n";
  }
  return test(words);
}

}  // namespace rehearse::shell
