#include "scenarios/importers/shell/arithmetic.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace rehearse::shell {
namespace {

/// Works in long doubles, which hold every 64-bit integer, so that NaN can carry a failure to the end.
class Calculator {
 public:
  Calculator(std::string_view text, const ValueOf& value_of) : rest_(text), value_of_(value_of) {}

  std::optional<std::int64_t> result() {
    const long double value = sum();
    skip_blanks();
    if (!rest_.empty() || !std::isless(std::abs(value), 9e18L)) return std::nullopt;
    return static_cast<std::int64_t>(value);
  }

 private:
  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size())); }

  bool eat(std::string_view symbol) {
    skip_blanks();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  long double sum() {
    for (long double value = product();;) {
      if (eat("+")) {
        value += product();
      } else if (eat("-")) {
        value -= product();
      } else {
        return value;
      }
    }
  }

  long double product() {
    for (long double value = power();;) {
      if (eat("*")) {
        value *= power();
      } else if (eat("/")) {
        value = std::trunc(value / power());
      } else if (eat("%")) {
        value = std::fmod(value, power());
      } else {
        return value;
      }
    }
  }

  long double power() {
    const long double base = operand();
    return eat("**") ? std::round(std::pow(base, operand())) : base;
  }

  long double operand() {
    constexpr int kMostOperands = 200;
    if (++operands_ > kMostOperands) return NAN;
    if (eat("-")) return -operand();
    if (eat("(")) {
      const long double value = sum();
      return eat(")") ? value : NAN;
    }
    const std::string word(rest_.substr(0, name_length(rest_)));
    rest_.remove_prefix(word.size());
    std::optional<std::int64_t> number = whole_number(word);
    if (!number) number = whole_number(value_of_(word));
    return number ? static_cast<long double>(*number) : NAN;
  }

  std::string_view rest_;
  const ValueOf& value_of_;
  int operands_ = 0;
};

}  // namespace

std::optional<std::int64_t> calculate(std::string_view text, const ValueOf& value_of) {
  return Calculator(text, value_of).result();
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::size_t name_length(std::string_view text) {
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return std::ranges::find_if_not(text, in_name) - text.begin();
}

}  // namespace rehearse::shell
