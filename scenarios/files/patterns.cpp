#include "scenarios/files/patterns.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <sstream>

namespace rehearse {

std::vector<std::string> blank_separated(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return {std::istream_iterator<std::string>(stream), {}};
}

bool matches_any(const std::string& name, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

bool matches_any(const std::string& name, std::string_view patterns) {
  return matches_any(name, blank_separated(patterns));
}

}  // namespace rehearse
