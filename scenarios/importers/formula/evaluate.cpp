#include "scenarios/importers/formula/evaluate.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "scenarios/files/patterns.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

using Values = std::vector<Node>;
using Arithmetic = double (*)(double, double);

Place first_place(const Values& values) {
  const auto found = std::ranges::find_if(values, [](const Node& value) { return value.place.line > 0; });
  return found != values.end() ? found->place : Place();
}

const std::map<std::string, Arithmetic>& arithmetic() {
  static const std::map<std::string, Arithmetic> all{
      {"+", [](double a, double b) { return a + b; }},
      {"-", [](double a, double b) { return a - b; }},
      {"*", [](double a, double b) { return a * b; }},
      {"/", [](double a, double b) { return a / b; }},
      {"//", [](double a, double b) { return std::floor(a / b); }},
      {"%", [](double a, double b) { return std::fmod(a, b); }},
      {"**", [](double a, double b) { return std::pow(a, b); }},
      {"divide_up", [](double a, double b) { return std::ceil(a / b); }},
      {"round",
       [](double a, double digits) { return std::round(a * std::pow(10, digits)) / std::pow(10, digits); }}};
  return all;
}

Node calculated(Arithmetic operation, const Values& v) {
  if (is_none(v.at(0)) || is_none(v.at(1))) return {};
  const double result = operation(number_of(v[0]), number_of(v[1]));
  if (!std::isfinite(result))
    v[1].refuse(fmt::format("got {}; expected a count of 1 or more", v[1].quoted()));
  return number_node(result);
}

template <class Relation>
Node compared(const Values& v) {
  return flag_node(!is_none(v[0]) && !is_none(v[1]) && Relation()(number_of(v[0]), number_of(v[1])));
}

template <class Relation>
Node extreme(const Values& values) {
  Node best;
  for (const Node& value : values) {
    if (is_none(best) || holds(compared<Relation>({value, best}))) best = value;
  }
  return best;
}

/// A list's items have blanks between them.
std::string joined(const Node& value) {
  std::string text = value.text;
  for (const Node& item : value.children) text += (text.empty() ? "" : " ") + item.text;
  return text;
}

Node items_of(const Values& v) {
  if (!v[0].is_scalar()) return v[0];
  std::vector<std::string> words;
  boost::split(words, v[0].text,
               [](char letter) { return std::string_view(" ,[]()'\"").find(letter) != std::string::npos; });
  std::erase(words, "");
  Node items = Node::list();
  for (std::string& word : words) items.children.push_back(Node::scalar(std::move(word), v[0].place));
  return items;
}

/// The first group of a regular expression.
Node captured(const Values& v) {
  constexpr std::size_t kLongestText = 4096;
  const std::string text = joined(v[0]).substr(0, kLongestText);
  regex_t pattern;
  if (regcomp(&pattern, v[1].text.c_str(), REG_EXTENDED | REG_ICASE) != 0)
    throw std::logic_error("bad pattern " + v[1].text);
  std::array<regmatch_t, 2> groups{};
  const bool found = regexec(&pattern, text.c_str(), groups.size(), groups.data(), 0) == 0;
  regfree(&pattern);
  const auto [start, end] = groups[1];
  return found && start >= 0 ? Node::scalar(text.substr(start, end - start)) : Node();
}

using Functions = std::map<std::string, Node (*)(const Values&)>;

const Functions& operators() {
  static const Functions all{
      {"[]", [](const Values& v) { return Node::list(v); }},
      {"not", [](const Values& v) { return flag_node(!holds(v[0])); }},
      {"==", [](const Values& v) { return flag_node(are_equal(v[0], v[1])); }},
      {"!=", [](const Values& v) { return flag_node(!are_equal(v[0], v[1])); }},
      {"<", compared<std::less<>>},
      {">", compared<std::greater<>>},
      {"<=", compared<std::less_equal<>>},
      {">=", compared<std::greater_equal<>>},
      {"min", extreme<std::less<>>},
      {"max", extreme<std::greater<>>},
  };
  return all;
}

const Functions& functions_of_texts() {
  static const Functions all{
      {"items", items_of},
      {"like", [](const Values& v) { return flag_node(is_like(v[0], v[1].text)); }},
      {"is_number", [](const Values& v) { return flag_node(parse_number(v[0].text).has_value()); }},
      {"capture", captured},
      {"len",
       [](const Values& v) {
         return is_none(v[0]) ? Node()
                              : number_node(static_cast<double>(v[0].is_list() ? v[0].children.size()
                                                                               : v[0].text.size()));
       }},
      {"replace", [](const Values& v) {
         return is_none(v[0]) ? Node()
                              : Node::scalar(boost::replace_all_copy(joined(v[0]), v[1].text, v[2].text));
       }}};
  return all;
}

Values arguments_of(const Expression& call, const LookUp& look_up) {
  Values values;
  for (const Expression& operand : call.operands) values.push_back(evaluate(operand, look_up));
  return values;
}

Node placed(Node result, const Values& arguments) {
  if (result.place.line == 0) result.place = first_place(arguments);
  return result;
}

/// `if`, `and`, `or` and `first` evaluate only what they need.
Node evaluate_lazily(const Expression& call, const LookUp& look_up) {
  if (call.text == "if") {
    const Node test = evaluate(call.operands.at(0), look_up);
    Node value = evaluate(call.operands.at(holds(test) ? 1 : 2), look_up);
    value.place = first_place({value, test});
    return value;
  }
  Node value;
  for (const Expression& operand : call.operands) {
    value = evaluate(operand, look_up);
    if (call.text == "first" ? !is_none(value) : holds(value) == (call.text == "or")) break;
  }
  return call.text == "first" ? value : flag_node(holds(value), value.place);
}

}  // namespace

Node evaluate(const Expression& expression, const LookUp& look_up) {
  const std::string& name = expression.text;
  if (expression.kind == Expression::Kind::literal) return Node::scalar(name);
  if (expression.kind != Expression::Kind::call) return name == "None" ? Node() : look_up(expression);
  if (name == "if" || name == "and" || name == "or" || name == "first")
    return evaluate_lazily(expression, look_up);
  if (!arithmetic().contains(name) && !operators().contains(name)) return look_up(expression);
  const Values values = arguments_of(expression, look_up);
  return placed(
      arithmetic().contains(name) ? calculated(arithmetic().at(name), values) : operators().at(name)(values),
      values);
}

std::optional<Node> call_on_text(const Expression& call, const LookUp& look_up) {
  if (!functions_of_texts().contains(call.text)) return std::nullopt;
  const Values values = arguments_of(call, look_up);
  return placed(functions_of_texts().at(call.text)(values), values);
}

bool holds(const Node& value) {
  if (!value.is_scalar()) return !value.children.empty();
  if (const std::optional<double> number = parse_number(value.text)) return *number != 0;
  try {
    return codec::Flag::read(value);
  } catch (const InputError&) {
    // The word after a flag is not the flag's to show.
    if (value.place.key.starts_with("--"))
      value.refuse("takes true, false or no value; remove the word after it");
    throw;
  }
}

bool is_like(const Node& value, std::string_view patterns) {
  if (value.is_scalar()) return matches_any(boost::to_lower_copy(value.text), patterns);
  return std::ranges::any_of(value.children, [&](const Node& item) { return is_like(item, patterns); });
}

bool are_equal(const Node& a, const Node& b) {
  const std::optional<double> number = parse_number(a.text);
  return a.kind == b.kind && std::ranges::equal(a.children, b.children, are_equal) &&
         (boost::iequals(a.text, b.text) || (number && number == parse_number(b.text)));
}

double number_of(const Node& value) {
  constexpr double kMost = 1e30;
  return codec::Number{-kMost, kMost}.read(value);
}

Node number_node(double number, Place place) {
  return Node::scalar(
      number == std::floor(number) ? fmt::format("{:.0f}", number + 0.0) : fmt::format("{:.12g}", number),
      std::move(place));
}

Node flag_node(bool flag, Place place) { return Node::scalar(flag ? "true" : "false", std::move(place)); }

}  // namespace rehearse
