#include "scenarios/importers/tables/layer_splits.hpp"

#include <algorithm>
#include <charconv>

#include "sim/values/codecs.hpp"

namespace rehearse {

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

std::vector<int> parts_of_layout(const Node& layout) {
  std::vector<int> parts{0};
  for (const char letter : expand_pattern(layout, "EtmL|")) {
    if (letter == '|') parts.push_back(0);
    if (letter == 't') ++parts.back();
  }
  return parts;
}

std::vector<int> even_parts(int layers, int count, int first, int last) {
  const int slots = layers + first + last;
  std::vector<int> parts(count, slots / count);
  for (int part = 0; part < slots % count; ++part) ++parts[part];
  parts.front() -= first;
  parts.back() -= last;
  return parts;
}

std::vector<int> parts_with_ends(int layers, int count, std::optional<int> first, std::optional<int> last) {
  const int others = std::max(1, count - (first ? 1 : 0) - (last ? 1 : 0));
  std::vector<int> parts(count, (layers - first.value_or(0) - last.value_or(0)) / others);
  parts.front() = first.value_or(parts.front());
  parts.back() = last.value_or(parts.back());
  return parts;
}

std::vector<int> parts_from(const Node& points, int layers) {
  std::vector<int> parts;
  int done = 0;
  for (const Node& point : points.children) {
    const Node layer = Node::scalar(point.text.substr(point.text.find('.') + 1), points.place);
    done += parts.emplace_back(codec::Count{done, layers}.read(layer) - done);
  }
  parts.push_back(layers - done);
  return parts;
}

}  // namespace rehearse
