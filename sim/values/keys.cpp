#include "sim/values/keys.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rehearse {

void check_keys(const Node& node, const std::vector<KeyInfo>& keys) {
  const auto names = [&keys] {
    std::vector<std::string> all(keys.size());
    std::ranges::transform(keys, all.begin(), &KeyInfo::name);
    return all;
  };
  if (!node.is_block())
    codec::refuse_value(node, fmt::format("a block of keys: {}", fmt::join(names(), ", ")));
  for (const Node& child : node.children) {
    if (std::ranges::find(keys, child.name, &KeyInfo::name) == keys.end()) {
      child.refuse(fmt::format("unknown key; {}", suggest(child.name, names())));
    }
  }
  for (const KeyInfo& key : keys) {
    if (key.required && node.find(key.name) == nullptr) {
      node.refuse(fmt::format("the key '{}' is missing; add {}. {}", key.name, key.accepts, key.help));
    }
  }
}

}  // namespace rehearse
