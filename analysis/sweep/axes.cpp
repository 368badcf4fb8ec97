#include "analysis/sweep/axes.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "scenarios/files/yaml.hpp"
#include "scenarios/key_paths.hpp"
#include "scenarios/keys/keys.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

constexpr std::size_t kMostValues = 1'000'000;

/// Separators within brackets or quotes belong to a value.
std::vector<std::string> split_outside_brackets(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  char quote = 0;
  for (const char letter : text) {
    if (letter == separator && depth == 0 && quote == 0) {
      parts.emplace_back();
      continue;
    }
    parts.back() += letter;
    if (quote != 0) {
      quote = letter == quote ? '\0' : quote;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else {
      depth += (letter == '{' || letter == '[' ? 1 : 0) - (letter == '}' || letter == ']' ? 1 : 0);
    }
  }
  for (std::string& part : parts) boost::trim(part);
  return parts;
}

/// Removes the number at the start of `text`.
std::optional<double> take_number(std::string& text) {
  for (std::size_t size = std::min(text.size(), text.find_first_not_of("0123456789.eE+-_")); size > 0;
       --size) {
    if (const std::optional<double> number = parse_number(text.substr(0, size))) {
      text.erase(0, size);
      return number;
    }
  }
  return std::nullopt;
}

/// The values of a range; anything else stands for itself.
std::vector<std::string> expand_range(const std::string& item, const Place& place) {
  const std::size_t dots = item.find("..");
  const std::optional<double> first =
      dots == std::string::npos ? std::nullopt : parse_number(item.substr(0, dots));
  if (!first) return {item};
  std::string rest = item.substr(dots + 2);
  const std::optional<double> last = take_number(rest);
  const bool geometric = rest.starts_with(":x");
  const bool has_step = rest.starts_with(':');
  rest.erase(0, (has_step ? 1 : 0) + (geometric ? 1 : 0));
  const double step = has_step ? take_number(rest).value_or(0) : 1;
  if (!last || *last < *first || step <= (geometric ? 1 : 0) || (geometric && *first <= 0) ||
      rest.find(':') != std::string::npos) {
    throw InputError(
        place,
        fmt::format("got '{}'; expected a rising range such as 1..8, 0..1:0.25 or 100..800:x2 Gb/s", item));
  }
  const double steps =
      std::floor(1e-9 + (geometric ? std::log(*last / *first) / std::log(step) : (*last - *first) / step));
  if (steps >= kMostValues)
    throw InputError(place, fmt::format("'{}' has more than 1,000,000 values; take larger steps", item));
  std::vector<std::string> values;
  for (int at = 0; at <= steps; ++at)
    values.push_back(
        fmt::format("{:.12g}{}", geometric ? *first * std::pow(step, at) : *first + at * step, rest));
  return values;
}

VariedKey varied_key(const std::string& key, const std::vector<std::string>& items, const Place& place) {
  check_key_exists({.file = place.file, .key = key}, scenario_keys().keys());
  VariedKey varied{key, {}};
  for (const std::string& item : items) {
    if (item.empty()) throw InputError(place, "a value is empty; write null to leave the key out");
    if (item.find_first_of("{[\"'") == 0) parse_yaml(item, place.file);
    append(varied.values, expand_range(item, place));
    if (varied.values.size() > kMostValues)
      throw InputError(place, "there are more than 1,000,000 values; give fewer");
  }
  return varied;
}

Axis checked(Axis axis, const Place& place) {
  for (const VariedKey& varied : axis) {
    if (varied.values.size() == axis.front().values.size()) continue;
    throw InputError(
        place, fmt::format("keys that move together need as many values each, but {} has {} and {} has {}",
                           axis.front().key, axis.front().values.size(), varied.key, varied.values.size()));
  }
  return axis;
}

/// YAML on one line.
std::string flow_text(const Node& node) {
  if (node.kind == Node::Kind::empty) return "null";
  if (node.is_scalar())
    return node.text.find_first_of(",{}[]#") == std::string::npos && node.text.find(": ") == std::string::npos
               ? node.text
               : boost::trim_copy(to_yaml(node));
  std::vector<std::string> items(node.children.size());
  std::ranges::transform(node.children, items.begin(), [&](const Node& child) {
    return (node.is_block() ? child.name + ": " : "") + flow_text(child);
  });
  return node.is_block() ? fmt::format("{{{}}}", fmt::join(items, ", "))
                         : fmt::format("[{}]", fmt::join(items, ", "));
}

VariedKey varied_key_of(const Node& entry) {
  const std::vector<Node> nodes = entry.is_list() ? entry.children : std::vector{entry};
  if (nodes.empty()) codec::refuse_value(entry, "a list of one or more values, or a range");
  std::vector<std::string> items(nodes.size());
  std::ranges::transform(nodes, items.begin(), flow_text);
  return varied_key(entry.name, items, entry.place);
}

}  // namespace

Axis parse_axis(const std::string& text) {
  Axis axis;
  for (const std::string& part : split_outside_brackets(text, ';')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos)
      throw InputError({.file = "--vary"},
                       fmt::format("got '{}'; expected KEY=A,B,C, such as training.tp=2,4,8", part));
    const std::string key = boost::trim_copy(part.substr(0, equals));
    axis.push_back(varied_key(key, split_outside_brackets(part.substr(equals + 1), ','),
                              {.file = "--vary", .key = key}));
  }
  return checked(std::move(axis), {.file = "--vary"});
}

AxesFile read_axes(const std::filesystem::path& path) {
  const Node document = read_yaml(path, {.file = "--axes"});
  check_keys(document, {{.name = "vary",
                         .accepts = "a block of keys with their values, or a list of such blocks",
                         .required = true},
                        {.name = "sample"}});
  const Node& vary = *document.find("vary");
  if (vary.children.empty())
    codec::refuse_value(vary, "a block of keys with their values, or a list of such blocks");
  AxesFile file;
  for (const Node& entry : vary.children) {
    if (vary.is_list() && (!entry.is_block() || entry.children.empty()))
      codec::refuse_value(entry, "a block of keys with their values");
    Axis axis;
    for (const Node& key : vary.is_list() ? entry.children : std::vector{entry})
      axis.push_back(varied_key_of(key));
    file.axes.push_back(checked(std::move(axis), entry.place));
  }
  if (const Node* sample = document.find("sample")) file.sample = codec::Count{}.read(*sample);
  return file;
}

}  // namespace rehearse
