#include "sim/values/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <numeric>
#include <utility>

namespace rehearse {
namespace {

std::string with_place(const Place& place, const std::string& problem) {
  std::string text = place.file;
  if (place.line > 0) text += fmt::format(":{}", place.line);
  if (!text.empty()) text += ": ";
  if (!place.key.empty()) text += place.key + ": ";
  return text + problem;
}

/// Levenshtein distance, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// A name that was cut short or lengthened is as near as one with two typing errors.
std::size_t name_distance(std::string_view name, std::string_view known) {
  const bool nested = std::min(name.size(), known.size()) >= 4 &&
                      (known.find(name) != std::string_view::npos || name.starts_with(known));
  const std::size_t edits = edit_distance(name, known);
  return nested ? std::min<std::size_t>(edits, 2) : edits;
}

}  // namespace

InputError::InputError(Place place, std::string problem, Cause cause)
    : std::runtime_error(with_place(place, problem)),
      place_(std::move(place)),
      problem_(std::move(problem)),
      cause_(cause) {}

void refuse(std::string key, std::string problem, InputError::Cause cause) {
  throw InputError({.file = "", .line = 0, .key = std::move(key)}, std::move(problem), cause);
}

std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t kLongestName = 80;
  name = name.substr(0, kLongestName);
  std::vector<std::string> completions;
  std::ranges::copy_if(known, std::back_inserter(completions), [name](const std::string& other) {
    return other.starts_with(name) && other.find_first_of("-_.", name.size()) == name.size();
  });
  if (!completions.empty()) return fmt::format("did you mean '{}'?", fmt::join(completions, "' or '"));
  const auto distance = [name](const std::string& other) { return name_distance(name, other); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest != known.end() && distance(*nearest) <= std::max<std::size_t>(2, name.size() / 3)) {
    return fmt::format("did you mean '{}'?", *nearest);
  }
  return fmt::format("choose from {}", fmt::join(known, ", "));
}

}  // namespace rehearse
