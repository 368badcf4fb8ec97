#include "scenarios/importers/shell/conditions.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "scenarios/importers/shell/arithmetic.hpp"

namespace rehearse::shell {
namespace {

Truth compare(const std::string& left, const std::string& relation, const std::string& right) {
  if (relation == "=" || relation == "==") return matches(left, right);
  if (relation == "!=") return opposite(matches(left, right));
  const std::optional<std::int64_t> a = left.empty() ? 0 : whole_number(left);
  const std::optional<std::int64_t> b = whole_number(right);
  if (!a || !b) return Truth::maybe;
  const std::map<std::string, bool> relations{{"-eq", *a == *b}, {"-ne", *a != *b}, {"-lt", *a < *b},
                                              {"-le", *a <= *b}, {"-gt", *a > *b},  {"-ge", *a >= *b}};
  return relations.contains(relation) ? truth(relations.at(relation)) : Truth::maybe;
}

Truth test_part(std::span<const std::string> words) {
  for (const std::string_view joint : {"||", "-o", "&&", "-a"}) {
    const std::size_t at = std::ranges::find(words, joint) - words.begin();
    if (at == words.size()) continue;
    const Truth left = test_part(words.first(at));
    const Truth right = test_part(words.subspan(at + 1));
    return joint == "||" || joint == "-o" ? std::max(left, right) : std::min(left, right);
  }
  if (words.empty()) return Truth::no;
  if (words[0] == "!") return opposite(test_part(words.subspan(1)));
  if (words.size() == 3) return compare(words[0], words[1], words[2]);
  if (words.size() == 2 && words[0] == "-z") return matches(words[1], "");
  if (words.size() == 1 || (words.size() == 2 && words[0] == "-n"))
    return opposite(matches(words.back(), ""));
  return Truth::maybe;
}

}  // namespace

Truth test(const Words& words) {
  constexpr std::size_t kMostWords = 64;
  return words.size() > kMostWords || std::ranges::count(words, "(") > 0 ? Truth::maybe : test_part(words);
}

Truth matches(const std::string& word, const std::string& pattern) {
  constexpr std::size_t kLongestPattern = 200;
  if (pattern == "*") return Truth::yes;
  if (!unknown_in(word + pattern).empty() || pattern.size() > kLongestPattern) return Truth::maybe;
  return truth(fnmatch(pattern.c_str(), word.c_str(), 0) == 0);
}

}  // namespace rehearse::shell
