#include "scenarios/importers/shell/tokens.hpp"

#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <utility>

#include "scenarios/importers/shell/arithmetic.hpp"

namespace rehearse::shell {
namespace {

constexpr int kDeepest = 32;

/// Within `$(...)`: the place after a comment or a here-document that starts at `at`, in which quotes are
/// letters.
std::size_t end_of_plain_text(std::string_view text, std::size_t at) {
  if (text[at] == '#' && (text[at - 1] == ' ' || text[at - 1] == '\n')) return text.find('\n', at);
  if (!text.substr(at).starts_with("<<") || text[at - 1] == '<') return at;
  const std::string_view rest = text.substr(std::min(text.find_first_not_of("-'\" ", at + 2), text.size()));
  const std::string end(rest.substr(0, name_length(rest)));
  if (end.empty() || whole_number(end)) return at;
  return text.find(end + "\n", text.find('\n', at));
}

/// The place after `closer`, passing over what is nested before it.
std::size_t end_of_group(std::string_view text, std::size_t at, char closer, int depth) {
  while (at < text.size() && depth < kDeepest) {
    const char letter = text[at];
    if (letter == closer) return at + 1;
    if (closer == ')' && letter == '(') {
      at = end_of_group(text, at + 1, ')', depth + 1);
    } else if (const std::size_t end = closer == ')' ? end_of_plain_text(text, at) : at; end != at) {
      at = end;
    } else {
      at = closer == '"' && letter == '\'' ? at + 1 : end_of_part(text, at, depth + 1);
    }
  }
  return std::string::npos;
}

class Lexer {
 public:
  Lexer(std::string_view text, Place start) : text_(text), place_(std::move(start)) {}

  std::vector<Token> tokens(bool in_array) {
    std::vector<Token> all;
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      const bool redirects = text_[at_] == '<' || text_[at_] == '>' || rest().starts_with("&>") ||
                             rest().starts_with("2>") || rest().starts_with("1>");
      Token token = redirects ? redirection(all.size()) : ends_word() ? symbol() : word(in_array);
      if (token.is(";") && text_[at_ - 1] == '\n' && !in_array) take_documents(all);
      if (in_array && token.is(")")) return all;
      if (!in_array || !token.is_operator) all.push_back(std::move(token));
    }
    if (in_array) throw InputError(place_, "an array is never closed; add its ')'");
    return all;
  }

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }
  [[nodiscard]] bool ends_word() const {
    return std::string_view(" \t\n;&|()<>").find(text_[at_]) != std::string::npos;
  }

  /// A backslash without a blank before it would glue the next line's setting to this value.
  [[nodiscard]] bool precedes_setting() const {
    if (!rest().starts_with("\\\n") || text_[at_ - 1] == '=' || text_[at_ - 1] == ',') return false;
    const std::string_view next = text_.substr(at_ + 2, text_.find_first_of(" \t\n", at_ + 2) - at_ - 2);
    return next.starts_with("--") || next.find('=') != std::string_view::npos;
  }

  std::string_view take_until(std::size_t end) {
    const std::string_view taken = text_.substr(at_, end - at_);
    place_.line += static_cast<int>(std::ranges::count(taken, '\n'));
    at_ += taken.size();
    return taken;
  }

  // Pasted commands often have blanks after a backslash, which still means to continue the line.
  void skip_blanks() {
    while (at_ < text_.size()) {
      take_until(text_.find_first_not_of(" \t", at_));
      if (rest().starts_with('#')) take_until(text_.find('\n', at_));
      if (!rest().starts_with('\\')) return;
      const std::size_t next = text_.find_first_not_of(" \t", at_ + 1);
      if (next != std::string::npos && text_[next] != '\n' && (text_[next] != '#' || next == at_ + 1)) return;
      take_until(text_.find('\n', at_));
      take_until(at_ + 1);
    }
  }

  Token redirection(std::size_t index) {
    const std::string arrow(take_until(text_.find_first_not_of("<>&-", at_ + 1)));
    skip_blanks();
    Token token = word(true);
    token.arrow = arrow == "<<-" ? "<<" : arrow;
    if (token.arrow == "<<") awaiting_documents_.push_back(index);
    return token;
  }

  /// The bodies follow the line that has their arrows.
  void take_documents(std::vector<Token>& all) {
    for (const std::size_t index : std::exchange(awaiting_documents_, {})) {
      if (index >= all.size()) continue;
      Token& token = all[index];
      std::string end = std::exchange(token.text, "");
      if (std::erase_if(end, [](char letter) { return letter == '"' || letter == '\'' || letter == '\\'; }) >
          0)
        token.arrow += '\'';
      for (token.line = place_.line; at_ < text_.size();) {
        const std::string line(take_until(std::min(text_.find('\n', at_), text_.size()) + 1));
        if (boost::trim_copy(line) == end) break;
        token.text += line;
      }
    }
  }

  Token symbol() {
    Token token{.line = place_.line};
    if (const std::size_t end =
            rest().starts_with("((") ? end_of_group(text_, at_ + 1, ')', 0) : std::string::npos;
        end != std::string::npos && text_[end - 2] == ')') {
      token.text = take_until(end);
      return token;
    }
    const bool doubled = rest().starts_with("&&") || rest().starts_with("||") || rest().starts_with(";;");
    token.text = take_until(at_ + (doubled ? 2 : 1));
    token.is_operator = true;
    if (token.text == "\n") token.text = ";";
    return token;
  }

  Token word(bool in_array) {
    Token token{.line = place_.line};
    while (at_ < text_.size() && !ends_word() && (token.text.empty() || !precedes_setting())) {
      const std::size_t end = end_of_part(text_, at_);
      if (end == std::string::npos)
        throw InputError(place_, "a quote or bracket is never closed, or is nested too deeply; close it");
      token.text += take_until(end);
    }
    token.is_array = !in_array && token.text.ends_with('=') && rest().starts_with('(');
    if (token.is_array) {
      take_until(at_ + 1);
      token.items = tokens(true);
    }
    return token;
  }

  std::string_view text_;
  Place place_;
  std::size_t at_ = 0;
  std::vector<std::size_t> awaiting_documents_;
};

}  // namespace

std::size_t end_of_part(std::string_view text, std::size_t at, int depth) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with('\\')) return std::min(at + 2, text.size());
  if (rest.starts_with('"')) return end_of_group(text, at + 1, '"', depth);
  if (rest.starts_with("$(")) return end_of_group(text, at + 2, ')', depth);
  if (rest.starts_with("${")) return end_of_group(text, at + 2, '}', depth);
  if (!rest.starts_with('\'') && !rest.starts_with('`')) return at + 1;
  const std::size_t closer = text.find(rest.front(), at + 1);
  return closer == std::string::npos ? std::string::npos : closer + 1;
}

std::vector<Token> tokenize(std::string_view text, const Place& start) {
  return Lexer(text, start).tokens(false);
}

}  // namespace rehearse::shell
