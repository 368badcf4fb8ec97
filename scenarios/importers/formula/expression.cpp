#include "scenarios/importers/formula/expression.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <span>
#include <utility>

#include "scenarios/files/patterns.hpp"

namespace rehearse {
namespace {

using Kind = Expression::Kind;

struct Lexeme {
  std::string text;
  int line = 0;
  bool quoted = false;
};

struct LogicalLine {
  int indent = 0;
  std::vector<Lexeme> lexemes;
};

bool is_in_word(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '$';
}

int nesting_of(const Lexeme& lexeme) {
  if (lexeme.quoted || lexeme.text.size() != 1) return 0;
  return lexeme.text.find_first_of("([{") == 0 ? 1 : lexeme.text.find_first_of(")]}") == 0 ? -1 : 0;
}

/// Takes the string, name, number or symbol that `rest` starts with.
Lexeme take_lexeme(std::string_view& rest, Place& place) {
  const auto take = [&rest](std::size_t length) {
    return std::exchange(rest, rest.substr(length)).substr(0, length);
  };
  if (rest.front() == '"' || rest.front() == '\'') {
    const std::string_view quote = take(rest.starts_with(std::string(3, rest.front())) ? 3 : 1);
    std::size_t end = 0;
    while (end < rest.size() && !rest.substr(end).starts_with(quote)) end += rest[end] == '\\' ? 2 : 1;
    if (end >= rest.size()) throw InputError(place, "a quote is never closed; close it");
    const Lexeme text{std::string(take(end + quote.size()).substr(0, end)), place.line, true};
    place.line += static_cast<int>(std::ranges::count(text.text, '\n'));
    return text;
  }
  std::size_t length = std::ranges::find_if_not(rest, is_in_word) - rest.begin();
  const bool has_exponent = length > 1 && length < rest.size() && rest[length] == '-' &&
                            rest[length - 1] == 'e' &&
                            std::isdigit(static_cast<unsigned char>(rest.front())) != 0;
  if (has_exponent)
    length = std::find_if_not(rest.begin() + length + 1, rest.end(), is_in_word) - rest.begin();
  if (length == 0) length = matches_any(std::string(rest.substr(0, 2)), "[=!<>]= // [*][*]") ? 2 : 1;
  return {std::string(take(length)), place.line};
}

/// A line goes on within brackets, and after a backslash.
std::vector<LogicalLine> logical_lines(std::string_view rest, Place place) {
  std::vector<LogicalLine> lines(1);
  for (int open = 0; !rest.empty();) {
    std::size_t skipped = rest.starts_with("\\\n") ? 2 : 1;
    if (rest.front() == '#') {
      skipped = std::min(rest.find('\n'), rest.size());
    } else if (rest[skipped - 1] == '\n') {
      ++place.line;
      if (open <= 0 && skipped == 1) lines.emplace_back();
    } else if (rest.front() == ' ' || rest.front() == '\t') {
      if (lines.back().lexemes.empty()) ++lines.back().indent;
    } else {
      open += nesting_of(lines.back().lexemes.emplace_back(take_lexeme(rest, place)));
      continue;
    }
    rest.remove_prefix(skipped);
  }
  std::erase_if(lines, [](const LogicalLine& line) { return line.lexemes.empty(); });
  return lines;
}

class Parser {
 public:
  Parser(std::span<const Lexeme> lexemes, Place place) : rest_(lexemes), place_(std::move(place)) {}

  Statement statement(int indent) {
    const bool has_head =
        !rest_[0].quoted && matches_any(rest_[0].text, "def return if elif else for while with try");
    const std::string head = has_head ? take().text : "";
    return {indent, head, head == "def" ? operand() : argument()};
  }

 private:
  static constexpr int kOfNot = 3;
  static constexpr int kOfSign = 7;

  [[nodiscard]] bool at(std::string_view symbol, std::size_t ahead = 0) const {
    return rest_.size() > ahead && !rest_[ahead].quoted && rest_[ahead].text == symbol;
  }

  const Lexeme& take() {
    place_.line = rest_.front().line;
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  bool eat(std::string_view symbol) { return at(symbol) && !take().quoted; }

  /// `value` or `name=value`, up to a comma or a closing bracket.
  Expression argument() {
    std::string keyword = at("=", 1) ? take().text : "";
    if (!keyword.empty()) take();
    Expression value = conditional();
    for (int open = 0; !rest_.empty() && (open > 0 || (!at(",") && nesting_of(rest_[0]) >= 0));) {
      open += nesting_of(take());
      value = {.line = value.line};
    }
    value.keyword = std::move(keyword);
    return value;
  }

  Expression conditional() {
    Expression value = operation(1);
    if (!eat("if")) return value;
    Expression test = operation(1);
    ++depth_;
    Expression otherwise = eat("else") ? conditional() : Expression();
    --depth_;
    return call("if", std::move(test), std::move(value), std::move(otherwise));
  }

  /// Of operators that bind at least so tightly.
  Expression operation(int least) {
    static const std::map<std::string, int> kBinding{{"or", 1}, {"and", 2}, {"==", 4}, {"!=", 4}, {"<", 4},
                                                     {">", 4},  {"<=", 4},  {">=", 4}, {"+", 5},  {"-", 5},
                                                     {"*", 6},  {"/", 6},   {"//", 6}, {"%", 6},  {"**", 8}};
    const int outer = depth_;
    for (Expression left = operand();; ++depth_) {
      const auto found = rest_.empty() || rest_[0].quoted ? kBinding.end() : kBinding.find(rest_[0].text);
      if (found == kBinding.end() || found->second < least) {
        depth_ = outer;
        return left;
      }
      take();
      left = call(found->first, std::move(left), operation(found->second + 1));
    }
  }

  Expression operand() {
    constexpr int kDeepest = 100;
    if (++depth_ > kDeepest) throw InputError(place_, "this is nested too deeply; write the value out");
    if (eat("not")) return call("not", operation(kOfNot));
    if (eat("-")) return call("-", Expression{Kind::literal, "0"}, operation(kOfSign));
    if (eat("[")) return with_arguments("[]");
    if (eat("(")) {
      Expression group = with_arguments("[]");
      return group.operands.size() == 1 ? std::move(group.operands.front()) : std::move(group);
    }
    if (rest_.empty() || (!rest_[0].quoted && !is_in_word(rest_[0].text[0]))) return {.line = place_.line};
    const Lexeme& word = take();
    const bool literal = word.quoted || matches_any(word.text, "[0-9]* .[0-9]* True False");
    if (!literal && eat("(")) return with_arguments(word.text);
    return {.kind = literal ? Kind::literal : Kind::name, .text = word.text, .line = word.line};
  }

  /// After the opening bracket.
  Expression with_arguments(std::string name) {
    Expression whole = call(std::move(name));
    while (!rest_.empty() && nesting_of(rest_[0]) >= 0) {
      whole.operands.push_back(argument());
      eat(",");
    }
    if (!rest_.empty()) take();
    return whole;
  }

  template <class... Operands>
  [[nodiscard]] Expression call(std::string name, Operands... operands) const {
    Expression whole{.kind = Kind::call, .text = std::move(name), .line = place_.line};
    (whole.operands.push_back(std::move(operands)), ...);
    return whole;
  }

  std::span<const Lexeme> rest_;
  Place place_;
  int depth_ = 0;
};

}  // namespace

std::vector<Statement> parse_statements(std::string_view text, const Place& start) {
  std::vector<Statement> statements;
  for (const LogicalLine& line : logical_lines(text, start))
    statements.push_back(Parser(line.lexemes, start).statement(line.indent));
  return statements;
}

Expression parse_expression(std::string_view text, const Place& start) {
  std::vector<Statement> all = parse_statements("(" + std::string(text) + ")", start);
  return all.size() == 1 && all[0].expression.keyword.empty() ? std::move(all[0].expression) : Expression();
}

}  // namespace rehearse
