#include "scenarios/importers/shell/arithmetic.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "scenarios/importers/formula/evaluate.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse::shell {

std::optional<std::int64_t> calculate(std::string_view text, const ValueOf& value_of) try {
  constexpr double kMostExact = 9e15;
  std::string formula(text);
  for (const auto& [from, to] : {std::pair("/", "//"), {"&&", " and "}, {"||", " or "}})
    boost::replace_all(formula, from, to);
  if (formula.find_first_of(".,#'\"[") != std::string::npos) return std::nullopt;
  const Node value = evaluate(parse_expression(formula, {}), [&](const Expression& name) {
    const std::string number = name.kind == Expression::Kind::name ? value_of(name.text) : "";
    if (!whole_number(number)) refuse(name.text, "is no number");
    return Node::scalar(number);
  });
  const double number = parse_number(value.text).value_or(holds(value) ? 1 : 0);
  return value.is_scalar() && std::abs(number) < kMostExact ? std::optional(static_cast<std::int64_t>(number))
                                                            : std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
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
