#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "scenarios/importers/formula/evaluate.hpp"
#include "scenarios/importers/readers/readers.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

using Text = std::optional<std::string>;

constexpr const char* kOpen = "an interpolation, ${...}";

Text calculated(const std::string& function, const std::string& first, const std::string& second) {
  const std::optional<double> a = parse_number(first);
  const std::optional<double> b = parse_number(second);
  if (!a || !b) return std::nullopt;
  const std::map<std::string, double> results{
      {"mul", *a * *b}, {"add", *a + *b}, {"div", *b != 0 ? *a / *b : 0}, {"max", std::max(*a, *b)}};
  return results.contains(function) ? Text(fmt::format("{}", results.at(function))) : std::nullopt;
}

class Resolver {
 public:
  explicit Resolver(Leaves& leaves) : leaves_(leaves) {}

  /// A leaf is in doubt while it is resolved, so a cycle ends in doubt.
  Text value_of(const std::string& name, int depth = 0) {
    constexpr int kDeepest = 50;
    const auto leaf = leaves_.find(name);
    if (leaf == leaves_.end() || depth > kDeepest) return std::nullopt;
    Setting& setting = leaf->second;
    if (setting.value.text.find("${") != std::string::npos && setting.doubt.empty()) {
      setting.doubt = kOpen;
      const Setting resolved = setting_of(expanded(setting.value.text, name, depth), setting.value.place);
      std::tie(setting.value, setting.doubt) = std::tie(resolved.value, resolved.doubt);
    }
    return setting.doubt.empty() ? Text(is_none(setting.value) ? "None" : setting.value.text) : std::nullopt;
  }

 private:
  /// The last `${` is an innermost one.
  std::string expanded(std::string text, const std::string& owner, int depth) {
    constexpr std::size_t kLongest = 4096;
    for (std::size_t start = text.rfind("${"); start != std::string::npos; start = text.rfind("${", start)) {
      const std::size_t end = text.find('}', start);
      if (end == std::string::npos || text.size() > kLongest) return shell::unknown(kOpen);
      const Text value = evaluated(text.substr(start + 2, end - start - 2), owner, depth + 1);
      text.replace(start, end + 1 - start, value.value_or(shell::unknown(kOpen)));
    }
    return text;
  }

  Text evaluated(const std::string& inside, const std::string& owner, int depth) {
    const std::size_t colon = inside.find(':');
    if (colon == std::string::npos) {
      const Text value = referred(boost::trim_copy(inside), owner, depth);
      return value ? value : value_of("environ." + inside, depth);
    }
    const std::size_t comma = std::min(inside.find(',', colon), inside.size());
    const std::string function = boost::trim_copy(inside.substr(0, colon));
    const std::string first = boost::trim_copy(inside.substr(colon + 1, comma - colon - 1));
    const std::string second = boost::trim_copy(inside.substr(std::min(comma + 1, inside.size())));
    if (function == "oc.env")
      return value_of("environ." + first, depth)
          .value_or(second.empty() ? shell::unknown("$" + last_name_in(first)) : second);
    if (function != "oc.select") return calculated(function, first, second);
    return referred(first, owner, depth).value_or(second == "null" ? "None" : second);
  }

  /// Each leading dot goes one level up from the owner.
  Text referred(std::string path, std::string owner, int depth) {
    if (!path.starts_with('.')) return value_of(path, depth);
    for (; path.starts_with('.'); path.erase(0, 1))
      owner.erase(owner.find('.') != std::string::npos ? owner.rfind('.') : 0);
    return value_of(owner.empty() ? path : owner + "." + path, depth);
  }

  Leaves& leaves_;
};

}  // namespace

void interpolate(Leaves& leaves) {
  Resolver resolver(leaves);
  for (const auto& [name, setting] : leaves) resolver.value_of(name);
}

}  // namespace rehearse
