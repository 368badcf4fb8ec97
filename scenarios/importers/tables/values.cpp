#include "scenarios/importers/tables/values.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

/// Null if no case matches.
const Node* case_for(const Node& subject, const Node& cases) {
  const auto match = std::find_if(cases.children.begin() + 1, cases.children.end(), [&](const Node& each) {
    return each.name == "else" || is_like(subject, each.name);
  });
  return match != cases.children.end() ? &*match : nullptr;
}

Node value_in(const Node& scenario, const std::string& key) {
  const Node* value = find_path(scenario, key);
  return value != nullptr ? *value : Node();
}

/// How the user can give what a script is missing, other than by `--set`.
std::string way_to_give(const std::string& doubt) {
  if (matches_any(doubt, "$[0-9]")) return ", or give the script's arguments after --";
  return matches_any(doubt, "$[A-Za-z_]*") ? fmt::format(", or add --env {}=VALUE", doubt.substr(1)) : "";
}

}  // namespace

Node TableValues::of(const Node& written) {
  if (written.is_block() && !written.children.empty() && matches_any(written.children[0].name, "by each"))
    return of_cases(written);
  if (written.text.starts_with('=')) return of(parsed_formula(written.text.substr(1)));
  Node value{.kind = written.kind, .text = written.text};
  for (const std::string& formula : formulas_in(written.text)) {
    const Node part = of(parsed_formula(formula));
    boost::replace_first(value.text, "{" + formula + "}", part.text);
    if (value.place.line == 0) value.place = part.place;
  }
  for (const Node& child : written.children) {
    Node own = of(child);
    own.name = child.name;
    if (!is_none(own)) value.children.push_back(std::move(own));
  }
  return value;
}

Node TableValues::of(const Expression& formula) {
  return evaluate(formula, [this](const Expression& part) {
    return part.kind == Expression::Kind::name ? of_name(part.text) : of_call(part);
  });
}

Node TableValues::of_name(const std::string& name) {
  if (name.starts_with("key."))
    return other_scenario != nullptr ? value_in(*other_scenario, name.substr(4)) : draft.held(name.substr(4));
  if (terms.contains(name)) return terms.at(name);
  const auto usual = table_.defaults.find(name);
  if (const auto found = draft.source.leaves.find(name); found != draft.source.leaves.end()) {
    Setting& setting = found->second;
    if (!setting.doubt.empty()) throw Unsettled(name);
    setting.read = true;
    if (setting.several && !takes_list_)
      setting.value.refuse("is followed by more words than it takes; remove the others");
    if (setting.bare && usual != table_.defaults.end() && parse_number(usual->second.text))
      setting.value.refuse("has no value; add a number");
    if (!is_none(setting.value)) return setting.value;
  }
  if (usual == table_.defaults.end()) return {};
  Node value = of(usual->second);
  if (const Node* guessed = table_.header.find("guessed");
      guessed != nullptr && guessed->find(name) != nullptr && other_scenario == nullptr)
    draft.assume(
        fmt::format("Not given, so as in the framework's smallest example: {} {}.", name, value.text), key);
  return value;
}

Node TableValues::of_call(const Expression& call) {
  const std::string& name = call.text;
  if (name == "settled") return first_settled(call);
  if (name == "has" || name == "written")
    return flag_node(draft.source.has(call.operands.at(0).text, name == "written"));
  if (name == "given" || name == "changed") {
    return flag_node(
        std::ranges::any_of(blank_separated(call.operands.at(0).text), [&](const std::string& each) {
          return name == "given"
                     ? draft.given(each) != nullptr
                     : !are_equal(value_in(*other_scenario, each), value_in(*first_scenario, each));
        }));
  }
  if (name == "spelled")
    return Node::scalar(draft.source.leaves.contains(call.operands.at(0).text)
                            ? draft.source.leaves.at(call.operands[0].text).value.place.key
                            : "");
  const bool took_list = std::exchange(takes_list_, takes_list_ || name == "items");
  const std::optional<Node> text = call_on_text(call, [this](const Expression& part) { return of(part); });
  takes_list_ = took_list;
  return text ? *text : call_function(call, *this);
}

/// An unknown value matters only if no other tells.
Node TableValues::first_settled(const Expression& call) {
  std::optional<std::string> unknown;
  for (const Expression& operand : call.operands) {
    try {
      if (Node value = of(operand); !is_none(value)) return value;
    } catch (const Unsettled& unsettled) {
      unknown = unknown.value_or(unsettled.name);
    }
  }
  if (unknown) throw Unsettled(*unknown);
  return {};
}

Node TableValues::of_cases(const Node& cases) {
  const Node subject = of(cases.children[0]);
  Node value = cases.children[0].name == "by" ? of_one_case(subject, cases) : of_each_case(subject, cases);
  if (value.place.line == 0) value.place = subject.place;
  return value;
}

Node TableValues::of_one_case(const Node& subject, const Node& cases) {
  if (const Node* match = case_for(subject, cases)) return of(*match);
  if (is_none(subject)) return {};
  std::vector<std::string> words;
  for (const Node& each : std::span(cases.children).subspan(1))
    words.push_back(each.name.substr(0, each.name.find(' ')));
  subject.refuse(fmt::format("got {}; {}", subject.quoted(), suggest(subject.text, words)));
}

/// Picks one for each item, and lists the setting if any has none.
Node TableValues::of_each_case(const Node& subject, const Node& cases) {
  std::vector<Node> values;
  for (const Node& item : subject.children) {
    const Node* match = case_for(item, cases);
    if (match == nullptr)
      draft.source.leave_out_part(subject.place.key, subject.place, "a part of it is not simulated");
    const Node own = match != nullptr ? of(*match) : Node();
    for (const Node& each : own.is_scalar() ? std::vector{own} : own.children) {
      if (std::ranges::count(values, each.text, &Node::text) == 0) values.push_back(each);
    }
  }
  return values.size() > 1 ? Node::list(values) : values.empty() ? Node() : values[0];
}

void TableValues::refuse(const Unsettled& unsettled) const {
  const Setting& setting = draft.source.leaves.at(unsettled.name);
  setting.value.refuse(fmt::format(
      "depends on {}, which the file does not settle; write the value in the file{}{}", setting.doubt,
      way_to_give(setting.doubt), key.empty() ? "" : fmt::format(", or add --set {}=VALUE", key)));
}

}  // namespace rehearse
