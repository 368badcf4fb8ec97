#include "sim/values/codecs.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <cmath>
#include <optional>

namespace rehearse::codec {
namespace {

std::optional<double> number_within(const Node& node, double least, double most) {
  const std::optional<double> number = node.is_scalar() ? parse_number(node.text) : std::nullopt;
  return number && *number >= least && *number <= most ? number : std::nullopt;
}

}  // namespace

void refuse_value(const Node& node, const std::string& accepted) {
  node.refuse(fmt::format("got {}; expected {}", node.quoted(), accepted));
}

int Count::read(const Node& node) const {
  const std::optional<double> number = number_within(node, least, most);
  if (!number || *number != std::floor(*number)) refuse_value(node, accepts());
  return static_cast<int>(*number);
}

Node Count::write(int value) { return Node::scalar(std::to_string(value)); }

std::string Count::accepts() const {
  return fmt::format("a whole number from {} to {}", least, readable(static_cast<double>(most)));
}

double Number::read(const Node& node) const {
  const std::optional<double> number = number_within(node, least, most);
  if (!number) refuse_value(node, accepts());
  return *number;
}

Node Number::write(double value) { return Node::scalar(fmt::format("{}", value)); }

std::string Number::accepts() const { return fmt::format("a number from {:g} to {:g}", least, most); }

bool Flag::read(const Node& node) {
  const std::string word = boost::to_lower_copy(node.text);
  if (word == "true" || word == "yes" || word == "on" || parse_number(word) == 1) return true;
  if (word == "false" || word == "no" || word == "off" || parse_number(word) == 0) return false;
  refuse_value(node, accepts());
}

Node Flag::write(bool value) { return Node::scalar(value ? "true" : "false"); }

std::string Text::read(const Node& node) const {
  if (!node.is_scalar() || node.text.empty()) refuse_value(node, noun);
  return node.text;
}

double read_amount(const Node& node, const Dimension& dimension) {
  // Far outside any hardware, yet products and ratios of such values stay finite.
  constexpr double kLeast = 1e-9;
  constexpr double kMost = 1e24;
  const std::optional<double> value = parse_quantity(node.text, dimension);
  if (value && *value >= kLeast && *value <= kMost) return *value;
  if (value) {
    const std::string_view base = dimension.units.front().symbol;
    refuse_value(node,
                 fmt::format("a positive {}, from {:g} to {:g} {}", dimension.noun, kLeast, kMost, base));
  }
  std::vector<std::string_view> symbols;
  for (const UnitName& unit : dimension.units) symbols.push_back(unit.symbol);
  refuse_value(node, fmt::format("{} (units: {})", amount_accepts(dimension), fmt::join(symbols, ", ")));
}

std::string amount_accepts(const Dimension& dimension) {
  return fmt::format("a {} with its unit, such as {}", dimension.noun, dimension.example);
}

Seconds TimeOrZero::read(const Node& node) {
  const bool zero = parse_number(node.text) == 0 || parse_quantity(node.text, dimension_of(Seconds())) == 0;
  return zero ? Seconds() : Amount::read(node);
}

std::size_t Word::index(const Node& node) const {
  if (!node.is_scalar()) refuse_value(node, accepts());
  const auto found = std::ranges::find(words, node.text);
  if (found == words.end()) {
    const std::string hint = suggest(node.text, words);
    refuse_value(node, hint.ends_with('?') ? fmt::format("{}; {}", accepts(), hint) : accepts());
  }
  return static_cast<std::size_t>(found - words.begin());
}

std::string Word::accepts() const { return fmt::format("one of {}", fmt::join(words, ", ")); }

}  // namespace rehearse::codec
