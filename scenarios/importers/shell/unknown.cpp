#include "scenarios/importers/shell/unknown.hpp"

#include <algorithm>

namespace rehearse::shell {
namespace {

// An unknown part lies between two control characters.
constexpr char kOpens = '\1';
constexpr char kCloses = '\2';

/// Moves a cause out of ASCII or back, so that `eval` neither splits it nor expands the variables that it
/// names.
std::string flipped(std::string cause) {
  for (char& letter : cause) letter = static_cast<char>(static_cast<unsigned char>(letter) ^ 0x80U);
  return cause;
}

}  // namespace

std::string unknown(std::string cause) {
  constexpr std::size_t kLongestCause = 120;
  cause.resize(std::min(cause.size(), kLongestCause));
  return kOpens + flipped(std::move(cause)) + kCloses;
}

std::string unknown_in(std::string_view word) {
  const std::size_t start = word.find(kOpens);
  if (start == std::string_view::npos) return "";
  return flipped(std::string(word.substr(start + 1, word.find(kCloses, start) - start - 1)));
}

std::string known_start(std::string_view word) { return std::string(word.substr(0, word.find(kOpens))); }

std::string known_end(std::string_view word) { return std::string(word.substr(word.rfind(kCloses) + 1)); }

std::string doubted(const std::string& value, const std::string& doubt) {
  constexpr std::string_view kBlanks = " \t\n";
  if (doubt.empty()) return value;
  if (value.find_first_not_of(kBlanks) == std::string::npos) return value + doubt;
  std::string marked;
  for (std::size_t at = 0; at < value.size(); ++at) {
    marked += value[at];
    if (kBlanks.find(value[at]) != std::string_view::npos) continue;
    if (at + 1 == value.size() || kBlanks.find(value[at + 1]) != std::string_view::npos) marked += doubt;
  }
  return marked;
}

}  // namespace rehearse::shell
