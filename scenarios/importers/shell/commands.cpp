#include "scenarios/importers/shell/commands.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "scenarios/importers/shell/arithmetic.hpp"
#include "scenarios/importers/source_settings.hpp"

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

/// The formula for the new value of `name`, from what follows it: `=2`, `*=2` or `++`. Empty if it stays.
std::string new_value(const std::string& name, const std::string& rest) {
  if (rest == "++" || rest == "--") return name + rest[0] + "1";
  const std::size_t equals = rest.find('=');
  if (equals > 1 || matches_any(rest, "[=!<>]=*")) return "";
  return fmt::format("{}({})", equals == 0 ? "" : name + rest[0], rest.substr(equals + 1));
}

}  // namespace

bool assign_variables(std::span<const Token> command, const std::string& doubt, Expander& expander) {
  static const std::set<std::string> declarations{"export", "declare", "local", "readonly", "typeset"};
  if (command.empty()) return true;
  const std::string& name = command.front().text;
  if (declarations.contains(name) || leading_assignments(command).size() == command.size()) {
    for (const Token& token : command) assign(token, doubt, expander);
  } else if (name == "unset") {
    for (const Token& token : command.subspan(1)) expander.variables[token.text] = {doubt};
  } else if (name == "let") {
    for (const Token& token : command.subspan(1)) assign_by_arithmetic(token.text, doubt, expander);
  } else {
    return false;
  }
  return true;
}

std::span<const Token> leading_assignments(std::span<const Token> command) {
  const auto is_assignment = [](const Token& token) {
    const std::size_t length = name_length(token.text);
    return length > 0 &&
           (token.text.compare(length, 1, "=") == 0 || token.text.compare(length, 2, "+=") == 0);
  };
  return {command.begin(), std::ranges::find_if_not(command, is_assignment)};
}

std::span<const Token> without_prefix(std::span<const Token> command) {
  while (command.size() > 1 && matches_any(command[0].text, "time command builtin") &&
         !command[1].text.starts_with('-'))
    command = command.subspan(1);
  return command;
}

Truth assign_by_arithmetic(const std::string& formulas, const std::string& doubt, Expander& expander) {
  std::string last;
  std::istringstream stream(formulas);
  for (std::string formula; std::getline(stream, formula, ',');) {
    std::erase_if(formula, [](char letter) { return letter == ' ' || letter == '"' || letter == '\''; });
    if (formula.starts_with("++") || formula.starts_with("--"))
      std::ranges::rotate(formula, formula.begin() + 2);
    const std::string name = formula.substr(0, name_length(formula));
    const std::string value = new_value(name, formula.substr(name.size()));
    last = expander.arithmetic(value.empty() ? formula : value);
    if (!value.empty()) expander.variables[name] = {doubted(last, doubt)};
  }
  return opposite(matches(last, "0"));
}

std::optional<std::string> evaluated_commands(std::span<const Token> command) {
  if (command.size() != 2 || (command[0].text != "eval" && command[0].text != "export")) return std::nullopt;
  const std::string word = boost::trim_copy_if(command[1].text, [](char letter) { return letter == '"'; });
  if (word.starts_with("$(") && word.ends_with(')')) return word.substr(2, word.size() - 3);
  return word.size() > 2 && word.starts_with('`') ? std::optional(word.substr(1, word.size() - 2))
                                                  : std::nullopt;
}

void note_exports(std::span<const Token> command, std::map<std::string, int>& lines) {
  if (command.empty()) return;
  const auto name_in = [](const Token& token) {
    const std::size_t length = name_length(token.text);
    return token.text.compare(length, 1, "=") == 0 ? token.text.substr(0, length) : "";
  };
  const bool exports = command.front().text == "export" || command.front().text == "env";
  if (exports) command = command.subspan(1);
  for (const Token& token : exports ? command : command.first(0)) {
    if (name_length(token.text) == token.text.size()) lines[token.text] = token.line;
  }
  const auto end = std::ranges::find(command, "", name_in);
  if (!exports && end == command.end()) return;
  for (const Token& token : std::span(command.begin(), end)) lines[name_in(token)] = token.line;
}

void note_lines(std::span<const Token> command, std::map<std::string, int>& lines) {
  for (const Token& token : command) {
    note_lines(token.items, lines);
    int line = token.line;
    for (std::size_t at = 0, end = 0; at < token.text.size(); at = end + 1) {
      end = std::min(token.text.find_first_of(" \t\n=\"'\\", at), token.text.size());
      const std::string name = token.text.substr(at, end - at);
      if (name.starts_with('-') || (token.text[end] == '=' && name.find('.') != std::string::npos))
        lines[name] = line;
      if (token.text[end] == '\n') ++line;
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

Truth run_test(std::span<const Token> command, Expander& expander, const JobFiles& files) {
  Words words;
  for (const Token& token : command.subspan(1)) {
    if (token.text != "]" && token.text != "]]") words.push_back(expander.tested_text(token.text));
  }
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const bool of_file = words[at] == "-f" || words[at] == "-e" || words[at] == "-r";
    if (of_file && (files.locate(words[at + 1]) || files.written.contains(name_of_file(words[at + 1]))))
      words[at] = "-n";
  }
  return test(words);
}

}  // namespace rehearse::shell
