#include <charconv>

#include "scenarios/importers/megatron/megatron.hpp"

namespace rehearse::megatron {

std::string expand_pattern(const Node& pattern, std::string_view letters) {
  constexpr std::size_t kLongest = 20'000;
  const auto require = [&](bool holds) {
    if (!holds) pattern.refuse("expected a pattern of layers, such as [0]*3+[1]*58 or Et|(tt|)*6,L");
  };
  require(pattern.text.size() <= kLongest);
  std::string layers;
  std::vector<std::size_t> groups;
  std::size_t item = 0;  // Where the last letter or group starts.
  for (std::string_view rest = pattern.text; !rest.empty();) {
    const char letter = rest.front();
    rest.remove_prefix(1);
    if (letter == '(' || letter == '[') {
      groups.push_back(layers.size());
    } else if (letter == ')' || letter == ']') {
      require(!groups.empty());
      item = groups.back();
      groups.pop_back();
    } else if (letter == '*') {
      while (rest.starts_with(' ')) rest.remove_prefix(1);
      std::size_t times = kLongest;
      rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), times).ptr - rest.begin());
      const std::string repeated = layers.substr(item);
      require(times < kLongest && item + times * repeated.size() <= kLongest);
      for (layers.resize(item); times > 0; --times) layers += repeated;
    } else if (letters.find(letter) != std::string_view::npos) {
      item = layers.size();
      layers += letter;
    } else {
      require(std::string_view(" ,+'\"\\").find(letter) != std::string_view::npos);
    }
  }
  require(groups.empty() && !layers.empty());
  return layers;
}

}  // namespace rehearse::megatron
