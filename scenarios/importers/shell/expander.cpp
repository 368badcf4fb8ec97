#include "scenarios/importers/shell/expander.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "scenarios/importers/shell/arithmetic.hpp"
#include "scenarios/importers/shell/tokens.hpp"

namespace rehearse::shell {
namespace {

constexpr std::size_t kCostOfWord = 16;

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; }

/// Arguments, and what the shell or Slurm sets, are no settings of a job.
bool is_users_variable(const std::string& name) {
  return !name.empty() &&
         (std::isalpha(static_cast<unsigned char>(name.front())) != 0 || name.front() == '_') &&
         !name.starts_with("SLURM_") && !name.starts_with("PBS_") && name != "BASH_SOURCE" && name != "PWD";
}

/// As `${value#pattern}` and `${value%pattern}`, or their doubled forms for the `longest` match.
std::string trimmed(const std::string& value, const std::string& pattern, bool of_start, bool longest) {
  for (std::size_t step = 0; step <= value.size(); ++step) {
    const std::size_t length = longest ? value.size() - step : step;
    if (fnmatch(pattern.c_str(), value.substr(of_start ? 0 : value.size() - length, length).c_str(), 0) == 0)
      return value.substr(of_start ? length : 0, value.size() - length);
  }
  return value;
}

}  // namespace

struct Expander::Output {
  Words words;
  bool splits = true;
  bool open = false;  ///< Whether the next letter joins the last word.

  void add(std::string_view part) {
    if (!open) words.emplace_back();
    words.back() += part;
    open = true;
  }

  void add_value(std::string_view value, bool quoted) {
    if (quoted || !splits) return add(value);
    for (const char letter : value) {
      if (is_blank(letter)) {
        open = false;
      } else {
        add({&letter, 1});
      }
    }
  }

  void add_items(const Words& items, bool quoted) {
    for (const std::string& item : items) {
      if (&item != items.data()) open = false;
      add_value(item, quoted);
    }
  }
};

Words Expander::words(std::string_view written) {
  Output output;
  expand(written, false, output);
  spend(kCostOfWord * output.words.size());
  return std::move(output.words);
}

std::string Expander::text(std::string_view written) {
  Output output{.splits = false};
  expand(written, false, output);
  return fmt::format("{}", fmt::join(output.words, " "));
}

std::string Expander::document(std::string_view written) {
  return text(
      '"' +
      boost::replace_all_copy(boost::replace_all_copy(std::string(written), "\\\"", "\""), "\"", "\\\"") +
      '"');
}

std::string Expander::tested_text(std::string_view written) {
  const bool was_testing = std::exchange(testing_, true);
  std::string result = text(written);
  testing_ = was_testing;
  return result;
}

void Expander::doubt_defaults(const std::string& unread) {
  unread_ = unread;
  for (auto& [name, value] : variables) {
    spend(0);
    const bool plain = value.size() == 1 && !value[0].empty() && !value[0].starts_with("--") &&
                       std::ranges::none_of(value[0], is_blank) && unknown_in(value[0]).empty();
    if (plain) value[0] += doubt_on(name);
  }
}

/// Empty unless a file that was not read may have set the variable.
std::string Expander::doubt_on(const std::string& name) const {
  if (unread_.empty() || !is_users_variable(name)) return "";
  return unknown(fmt::format("what {} makes of ${}", unread_, name));
}

void Expander::spend(std::size_t bytes) {
  constexpr std::size_t kMostBytes = 16'000'000;
  spent_ += bytes + kCostOfWord;
  if (spent_ > kMostBytes)
    throw InputError(place, "the script expands to more than 16 MB; import only its launch command");
}

void Expander::expand(std::string_view written, bool quoted, Output& output) {
  constexpr int kDeepest = 64;
  if (++depth_ > kDeepest)
    throw InputError(place, "substitutions are nested too deeply; write the value out");
  spend(written.size());
  while (!written.empty()) {
    const char letter = written.front();
    std::size_t end = quoted && letter == '\'' ? 1 : std::min(end_of_part(written, 0), written.size());
    if (letter == '$' || letter == '`') {
      end = substitute(written, quoted, output);
    } else if (end == 1) {
      output.add_value(written.substr(0, 1), quoted);
    } else if (letter == '\\') {
      if (written[1] != '\n') output.add(written.substr(1, 1));
    } else if (letter == '\'' || end == 2) {
      output.add(written.substr(1, end - 2));
    } else {
      expand(written.substr(1, end - 2), true, output);
    }
    written.remove_prefix(end);
  }
  --depth_;
}

/// Expands the substitution that `written` starts with, and returns its length.
std::size_t Expander::substitute(std::string_view written, bool quoted, Output& output) {
  const std::string_view whole = written.substr(0, end_of_part(written, 0));
  if (whole.starts_with("$((") && whole.ends_with("))")) {
    output.add(arithmetic(whole.substr(3, whole.size() - 5)));
  } else if (whole.starts_with("${")) {
    parameter(whole.substr(2, whole.size() - 3), quoted, output);
  } else if (whole != "$") {
    const std::size_t opener = whole.starts_with('`') ? 1 : 2;
    output.add_value(output_of(std::string(whole.substr(opener, whole.size() - opener - 1))), quoted);
  } else {
    const bool special = written.starts_with("$@") || written.starts_with("$*") || written.starts_with("$#");
    const std::size_t length = special ? 1 : name_length(written.substr(1));
    if (length == 0) output.add("$");
    if (length > 0) parameter(written.substr(1, length), quoted, output);
    return length + 1;
  }
  return whole.size();
}

Words Expander::look_up(const std::string& name, std::string_view index) {
  looked_up.insert(name);
  const auto found = variables.find(name);
  if (found == variables.end()) return {};
  const Words& items = found->second;
  for (const std::string& item : items) spend(item.size());
  const Words& separators = variables.try_emplace("IFS", Words{" "}).first->second;
  if (index == "*")
    return {fmt::format("{}", fmt::join(items, separators.empty() ? "" : separators[0].substr(0, 1)))};
  if (index == "@" || name == "@") return items;
  const std::optional<std::int64_t> at = whole_number(index.empty() ? "0" : arithmetic(index));
  if (!at || *at < 0 || *at >= std::ssize(items)) return {unknown("$" + name)};
  return {items[*at]};
}

void Expander::parameter(std::string_view inside, bool quoted, Output& output) {
  const bool counts = inside.size() > 1 && inside.front() == '#';
  if (counts) inside.remove_prefix(1);
  const std::size_t length = inside.size() == 1 || inside.starts_with('@') ? 1 : name_length(inside);
  const std::string name(inside == "*" ? "@" : inside.substr(0, length));
  std::string_view rest = inside.substr(length);
  std::string_view index;
  if (const std::size_t end = rest.find(']'); rest.starts_with('[') && end != std::string_view::npos) {
    index = rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
  }
  const Words value = look_up(name, index);
  const bool colon = rest.starts_with(':');
  if (colon) rest.remove_prefix(1);
  if (!counts && (rest.empty() || rest.find_first_of("-=+?") == 0))
    return value_or_default(name, value, rest, colon, quoted, output);
  if (name == "@" && colon) {
    const auto first = std::clamp<std::int64_t>(whole_number(rest).value_or(1) - 1, 0, std::ssize(value));
    return output.add_items({value.begin() + first, value.end()}, quoted);
  }
  const std::string all = fmt::format("{}", fmt::join(value, " "));
  if (!variables.contains(name) || colon || !unknown_in(all).empty())
    return output.add(unknown(fmt::format("${{{}...}}", name)));
  output.add_value(counts ? std::to_string(index == "@" ? value.size() : all.size()) : edited(all, rest),
                   quoted);
}

/// `rest` is empty, or as `-1` in `${TP:-1}`. After a `colon`, an empty value counts as unset.
void Expander::value_or_default(const std::string& name, const Words& value, std::string_view rest,
                                bool colon, bool quoted, Output& output) {
  const bool set = variables.contains(name) && !(colon && (value.empty() || value.front().empty()));
  const char action = rest.empty() ? '?' : rest.front();
  if (!variables.contains(name) && !doubt_on(name).empty())
    return output.add_value(doubted_default(name, rest), quoted);
  if (action == '=' && !set) return output.add_value((variables[name] = {text(rest.substr(1))})[0], quoted);
  if (action == (set ? '+' : '-')) return expand(rest.substr(1), quoted, output);
  if (action == '+') return;
  if (!set && testing_) assumed_empty.insert(name);
  if (!set && !testing_) output.add(unknown("$" + name));
  output.add_items(value, quoted);
}

/// `operation` trims, replaces or changes the case, as `%.sh` does in `${NAME%.sh}`.
std::string Expander::edited(const std::string& value, std::string_view operation) {
  spend(value.size() * value.size() / kCostOfWord);
  const char action = operation.front();
  const bool doubled = operation.size() > 1 && operation[1] == action;
  operation.remove_prefix(doubled ? 2 : 1);
  if (action == '#' || action == '%')
    return trimmed(value, text(operation).substr(0, kCostOfWord * kCostOfWord), action == '#', doubled);
  if (doubled && action != '/')
    return action == ',' ? boost::to_lower_copy(value) : boost::to_upper_copy(value);
  const std::size_t end =
      std::min(operation.find('/', operation.starts_with('\\') ? 2 : 0), operation.size());
  const std::string from = text(operation.substr(0, end));
  const std::string to = text(operation.substr(std::min(end + 1, operation.size())));
  spend(value.size() * to.size());
  if (action != '/' || from.find_first_of("*?[#%") != std::string::npos)
    return unknown(fmt::format("the pattern on line {}", place.line));
  return doubled ? boost::replace_all_copy(value, from, to) : boost::replace_first_copy(value, from, to);
}

/// `operation` is what follows the name and its colon, such as `-1` in `${TP:-1}`.
std::string Expander::doubted_default(const std::string& name, std::string_view operation) {
  const bool has_default = !operation.empty() && !operation.starts_with('?');
  std::string value = doubted(has_default ? text(operation.substr(1)) : "", doubt_on(name));
  if (operation.starts_with('=')) variables[name] = {value};
  return value;
}

std::string Expander::arithmetic(std::string_view written) {
  const std::string formula = text(written);
  const std::optional<std::int64_t> number = calculate(formula, [this](const std::string& name) {
    const Words value = look_up(name, "");
    return value.empty() ? "" : value.front();
  });
  if (number) return std::to_string(*number);
  const std::string cause = unknown_in(formula);
  return unknown(cause.empty() ? fmt::format("the arithmetic on line {}", place.line) : cause);
}

}  // namespace rehearse::shell
