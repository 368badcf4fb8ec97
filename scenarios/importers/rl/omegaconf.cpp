#include "scenarios/importers/rl/omegaconf.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "sim/values/quantity_text.hpp"

namespace rehearse::omegaconf {
namespace {

using Text = std::optional<std::string>;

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

  /// Each leaf is visited once, so a cycle finds its start unresolved, and ends in doubt.
  Text value_of(const std::string& name, int depth = 0) {
    constexpr int kDeepest = 50;
    const auto leaf = leaves_.find(name);
    if (leaf == leaves_.end() || depth > kDeepest) return std::nullopt;
    SourceSettings::Setting& setting = leaf->second;
    if (setting.doubt.empty() && visited_.insert(name).second) {
      setting.doubt = "an interpolation, ${...}";
      if (const Text text = expanded(setting.value.text, name, depth)) {
        setting.value.text = *text;
        setting.doubt.clear();
      }
    }
    return setting.doubt.empty() ? Text(setting.value.text) : std::nullopt;
  }

 private:
  /// The last `${` is an innermost one.
  Text expanded(std::string text, const std::string& owner, int depth) {
    constexpr std::size_t kLongest = 4096;
    for (std::size_t start = text.rfind("${"); start != std::string::npos; start = text.rfind("${", start)) {
      const std::size_t end = text.find('}', start);
      if (end == std::string::npos || text.size() > kLongest) return std::nullopt;
      const Text value = evaluated(text.substr(start + 2, end - start - 2), owner, depth + 1);
      if (!value) return std::nullopt;
      text.replace(start, end + 1 - start, *value);
    }
    return text;
  }

  Text evaluated(const std::string& inside, const std::string& owner, int depth) {
    const std::size_t colon = inside.find(':');
    if (colon == std::string::npos) return referred(boost::trim_copy(inside), owner, depth);
    const std::size_t comma = inside.find(',', colon);
    if (comma == std::string::npos) return std::nullopt;
    const std::string function = boost::trim_copy(inside.substr(0, colon));
    const std::string first = boost::trim_copy(inside.substr(colon + 1, comma - colon - 1));
    const std::string second = boost::trim_copy(inside.substr(comma + 1));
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
  std::set<std::string> visited_;
};

}  // namespace

void interpolate(Leaves& leaves) {
  Resolver resolver(leaves);
  for (const auto& [name, setting] : leaves) resolver.value_of(name);
}

}  // namespace rehearse::omegaconf
