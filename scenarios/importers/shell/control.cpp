#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <set>
#include <utility>

#include "scenarios/importers/shell/interpreter.hpp"

namespace rehearse::shell {
namespace {

bool eat(Tokens& rest, std::string_view text) {
  const bool found = !rest.empty() && rest.front().text == text && rest.front().arrow.empty();
  if (found) rest = rest.subspan(1);
  return found;
}

/// Takes the words up to the next operator. Inside `[[ ]]` operators are words.
Tokens take_words(Tokens& rest) {
  std::size_t count = 0;
  for (bool bracketed = false; count < rest.size() && (bracketed || !rest[count].is_operator); ++count) {
    if (rest[count].text == "[[" || rest[count].text == "]]") bracketed = rest[count].text == "[[";
  }
  return std::exchange(rest, rest.subspan(count)).first(count);
}

bool closes_block(const Token& token) {
  static const std::set<std::string> closers{"then", "elif", "else", "fi", "do",
                                             "done", "esac", ";;",   "}",  ")"};
  return closers.contains(token.text) && token.arrow.empty();
}

std::string inside_of(const Token& arithmetic) {
  return arithmetic.text.substr(2, arithmetic.text.size() - 4);
}

bool is_arithmetic(const Token& token) {
  return token.text.starts_with("((") && token.text.size() >= 4 && token.arrow.empty();
}

}  // namespace

/// Without a first line, all of the text is on the line that is being run.
void Interpreter::run_text(const std::string& text, Reached reach, std::optional<int> first_line) {
  expander_.spend(text.size());
  const int line = expander_.place.line;
  std::vector<Token> tokens = tokenize(text, {expander_.place.file, first_line.value_or(line)});
  for (Token& token : tokens) token.line = first_line ? token.line : line;
  const bool was_nested = std::exchange(nested_, !first_line);
  for (Tokens rest = tokens; !rest.empty(); rest = rest.subspan(rest.empty() ? 0 : 1)) run_block(rest, reach);
  nested_ = was_nested;
  expander_.place.line = line;
}

/// Runs commands up to a word that closes a block, and gives the outcome of the last.
Truth Interpreter::run_block(Tokens& rest, Reached reach) {
  constexpr int kDeepest = 50;
  if (++depth_ > kDeepest)
    throw InputError(expander_.place, "the script nests too deeply; import only its launch command");
  Truth outcome = Truth::yes;
  while (!rest.empty() && !closes_block(rest.front())) {
    const int line = rest.front().line;
    const bool both = eat(rest, "&&");
    if (both || eat(rest, "||")) {
      while (eat(rest, ";")) continue;
      const Truth next = run_pipeline(rest, reach.when(both ? outcome : opposite(outcome), line));
      outcome = both ? std::min(outcome, next) : std::max(outcome, next);
    } else if (!eat(rest, ";") && !eat(rest, "|") && !eat(rest, "&")) {
      outcome = run_pipeline(rest, reach);
    }
  }
  --depth_;
  return outcome;
}

Truth Interpreter::run_pipeline(Tokens& rest, Reached reach) {
  const bool negated = eat(rest, "!");
  const std::size_t start = output_.size();
  Truth outcome = run_command(rest, reach);
  while (eat(rest, "|")) {
    while (eat(rest, ";") || eat(rest, "&")) continue;
    input_ = output_.substr(start);
    output_.resize(start);
    outcome = in_subshell([&] { return run_command(rest, reach); });
    input_.reset();
  }
  return negated ? opposite(outcome) : outcome;
}

Truth Interpreter::run_command(Tokens& rest, Reached reach) {
  if (rest.empty()) return Truth::maybe;
  expander_.place.line = rest.front().line;
  expander_.spend(0);
  Truth outcome = Truth::maybe;
  if (eat(rest, "if")) {
    run_if(rest, reach);
  } else if (eat(rest, "case")) {
    run_case(rest, reach);
  } else if (eat(rest, "for")) {
    run_for(rest, reach);
  } else if (const bool until = eat(rest, "until"); until || eat(rest, "while")) {
    run_loop(rest, reach, [&, head = rest](int /*round*/) {
      Tokens test = head;
      return until ? opposite(run_block(test, reach)) : run_block(test, reach);
    });
  } else if (eat(rest, "{")) {
    outcome = run_block(rest, reach);
    eat(rest, "}");
  } else if (is_arithmetic(rest.front())) {
    const Token& formulas = take_words(rest).front();
    if (!skips(reach)) outcome = assign_by_arithmetic(inside_of(formulas), reach.doubt(), expander_);
  } else if (eat(rest, "(")) {
    outcome = in_subshell([&] { return run_block(rest, reach); });
    eat(rest, ")");
  } else if (eat(rest, "function") || (rest.size() > 2 && rest[1].is("(") && rest[2].is(")"))) {
    define_function(rest);
  } else {
    const auto run = [&, command = without_prefix(take_words(rest))] {
      return run_redirected(command, reach);
    };
    outcome = !rest.empty() && (rest[0].is("|") || rest[0].is("&")) ? in_subshell(run) : run();
  }
  return outcome;
}

Truth Interpreter::in_subshell(const std::function<Truth()>& run) {
  expander_.spend(expander_.variables.size());
  const std::tuple outer(expander_.variables, state_, jump_);
  const Truth outcome = run();
  std::tie(expander_.variables, state_, jump_) = outer;
  return outcome;
}

void Interpreter::run_if(Tokens& rest, Reached reach) {
  do {
    const int line = expander_.place.line;
    const Truth condition = run_block(rest, reach);
    eat(rest, "then");
    run_block(rest, reach.when(condition, line));
    reach = reach.when(opposite(condition), line);
  } while (eat(rest, "elif"));
  if (eat(rest, "else")) run_block(rest, reach);
  eat(rest, "fi");
}

void Interpreter::run_case(Tokens& rest, Reached reach) {
  const int line = expander_.place.line;
  if (rest.empty()) return;
  const std::string subject = skips(reach) ? "" : expander_.tested_text(rest.front().text);
  rest = rest.subspan(1);
  eat(rest, "in");
  for (Truth match = Truth::no; !rest.empty() && !eat(rest, "esac");) {
    const Token& token = std::exchange(rest, rest.subspan(1)).front();
    expander_.spend(subject.size());
    if (!token.is_operator) match = std::max(match, matches(subject, expander_.text(token.text)));
    if (!token.is(")")) continue;
    run_block(rest, reach.when(match, line));
    reach = reach.when(opposite(std::exchange(match, Truth::no)), line);
  }
}

void Interpreter::run_for(Tokens& rest, Reached reach) {
  const Tokens head = take_words(rest);
  if (head.empty() || skips(reach)) return run_loop(rest, reach, [](int /*round*/) { return Truth::no; });
  if (is_arithmetic(head[0])) {
    Words parts;
    boost::split(parts, inside_of(head[0]), [](char letter) { return letter == ';'; });
    parts.resize(3);
    return run_loop(rest, reach, [&](int round) {
      assign_by_arithmetic(parts[round == 0 ? 0 : 2], reach.doubt(), expander_);
      return assign_by_arithmetic(parts[1], reach.doubt(), expander_);
    });
  }
  const Words items = head.size() > 1 ? expand_words(head.subspan(2), expander_) : expander_.variables["@"];
  const std::string open = reach.when(Truth::maybe, head[0].line).doubt();
  run_loop(rest, reach, [&](int round) {
    if (round >= std::ssize(items)) return Truth::no;
    const bool known = unknown_in(items[round]).empty() && !matches_any(items[round], "*[*?]* *{*..*}*");
    expander_.variables[head[0].text] = {known ? doubted(items[round], reach.doubt()) : open};
    return known ? Truth::yes : Truth::maybe;
  });
}

/// A round that may not happen is the last, and stands for all that might follow.
void Interpreter::run_loop(Tokens& rest, Reached reach, const std::function<Truth(int round)>& goes_on) {
  constexpr int kMostRounds = 300;
  const int line = expander_.place.line;
  run_block(rest, {Truth::no});
  eat(rest, "do");
  const Tokens body = rest;
  run_block(rest, {Truth::no});
  eat(rest, "done");
  const bool outer_may_jump = std::exchange(may_jump_, false);
  Truth again = Truth::yes;
  for (int round = 0; again == Truth::yes && !skips(reach); ++round) {
    again = std::min(goes_on(round), may_jump_ || round == kMostRounds ? Truth::maybe : Truth::yes);
    Tokens commands = body;
    run_block(commands, reach.when(again, line));
    if (jump_ == "break") again = Truth::no;
    if (jump_ != "return") jump_.clear();
  }
  may_jump_ = outer_may_jump;
}

void Interpreter::define_function(Tokens& rest) {
  const Tokens start = rest;
  while (!rest.empty() && !eat(rest, "{")) rest = rest.subspan(1);
  const Tokens body = rest;
  run_block(rest, {Truth::no});
  if (!start.empty()) functions_[start.front().text].assign(body.begin(), rest.begin());
  eat(rest, "}");
}

}  // namespace rehearse::shell
