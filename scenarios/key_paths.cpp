#include "scenarios/key_paths.hpp"

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "scenarios/keys/keys.hpp"

namespace rehearse {
namespace {

/// Whether the step after a key that accepts this is an item's name or index, or a name of the user's own.
bool is_free_name(std::string_view accepts, const std::string& step, const std::vector<KeyInfo>& keys) {
  if (accepts.starts_with("a list") || accepts.find("such as {") != std::string_view::npos) return true;
  return accepts.find("a list") != std::string_view::npos &&
         std::ranges::count(keys, step, &KeyInfo::name) == 0;
}

}  // namespace

void check_key_exists(const Place& place, const std::vector<KeyInfo>& root) {
  std::vector<std::string> steps;
  boost::split(steps, place.key, [](char letter) { return letter == '.'; });
  const std::vector<KeyInfo>& top_level = scenario_keys().keys();
  const std::vector<KeyInfo>* keys = &root;
  std::string_view accepts;
  for (const std::string& step : steps) {
    if (is_free_name(std::exchange(accepts, {}), step, *keys)) {
      if (keys->empty()) return;
      continue;
    }
    auto found = std::ranges::find(*keys, step, &KeyInfo::name);
    if (found == keys->end()) {
      std::vector<std::string> names(keys->size());
      std::ranges::transform(*keys, names.begin(), &KeyInfo::name);
      throw InputError(place,
                       fmt::format("unknown key '{}'; {}", step,
                                   names.empty() ? "the one before has no keys" : suggest(step, names)));
    }
    if (found->accepts.ends_with("as at the top level"))
      found = std::ranges::find(top_level, step, &KeyInfo::name);
    accepts = found->accepts;
    keys = found->name == "scenario" ? &top_level : &found->nested;
  }
}

}  // namespace rehearse
