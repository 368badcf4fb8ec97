#include "scenarios/files/headings.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "scenarios/files/patterns.hpp"
#include "sim/units.hpp"

namespace rehearse {
namespace {

using Words = std::vector<std::string>;

bool is_listed(const std::string& word, std::string_view list) {
  return fmt::format(" {} ", list).find(fmt::format(" {} ", word)) != std::string::npos;
}

Words heading_words(const std::string& heading) {
  Words words;
  boost::split(words, heading, [](unsigned char letter) {
    return letter < 128 && letter != '%' && std::isalnum(letter) == 0;
  });
  std::erase(words, "");
  return words;
}

std::string letters_of(const std::string& heading) { return boost::join(heading_words(heading), ""); }

struct HeadingUnit {
  std::string_view spellings;
  CellType type;
  double size;
};

constexpr auto kHeadingUnits = std::to_array<HeadingUnit>({
    {"ns nanoseconds", CellType::time, 1e-9},
    {"us \u00B5s usec microseconds", CellType::time, 1e-6},
    {"ms msec millis milliseconds", CellType::time, 1e-3},
    {"s sec secs second seconds", CellType::time, 1},
    {"min mins minute minutes", CellType::time, kMinute.value()},
    {"h hr hrs hour hours", CellType::time, kHour.value()},
    {"d day days", CellType::time, kDay.value()},
    {"wk week weeks", CellType::time, 7 * kDay.value()},
    {"bytes", CellType::size, 1},
    {"kb", CellType::size, 1e3},
    {"mb", CellType::size, 1e6},
    {"gb", CellType::size, 1e9},
    {"kib", CellType::size, 1024},
    {"mib", CellType::size, kGiB.value() / 1024},
    {"gib", CellType::size, kGiB.value()},
});

/// A heading, split into what it names and its unit.
struct Heading {
  explicit Heading(const std::string& heading) : text(heading), words(heading_words(heading)) {
    const auto* found = std::ranges::find_if(kHeadingUnits, [this](const HeadingUnit& each) {
      return words.size() > 1 && is_listed(words.back(), each.spellings);
    });
    const bool is_rate = found != kHeadingUnits.end() && text.find("/" + words.back()) != std::string::npos;
    if (found != kHeadingUnits.end() && !is_rate) unit = *found;
    if (unit) words.pop_back();
    if (words.size() > 1 && words.back() == (unit ? "in" : "utc")) words.pop_back();
    letters = boost::join(words, "");
  }

  [[nodiscard]] bool unit_suits(const Field& field) const {
    return unit ? unit->type == field.type : !field.unit;
  }

  /// Counts are also called `num_layers` or `tp_size`.
  [[nodiscard]] bool spells(const std::string& name, const Field& field) const {
    const std::string own = letters_of(name);
    const std::size_t at = letters.find(own);
    if (at == std::string::npos || !unit_suits(field)) return false;
    const std::string before = letters.substr(0, at);
    const std::string after = letters.substr(at + own.size());
    if (field.type != CellType::whole || letters == own) return letters == own;
    return (before.empty() && is_listed(after, "size degree count")) ||
           (after.empty() && words.size() > 1 && is_listed(before, "n num numberof"));
  }

  std::string text;
  Words words;
  std::string letters;
  std::optional<HeadingUnit> unit;
};

/// Whether one letter was added, dropped or changed, or two were swapped. The first is taken to be right.
bool is_typing_error(std::string_view typed, std::string_view meant) {
  if (std::max(typed.size(), meant.size()) < 4 || typed.substr(0, 1) != meant.substr(0, 1)) return false;
  const auto head = std::ranges::mismatch(typed, meant).in1 - typed.begin();
  typed.remove_prefix(head);
  meant.remove_prefix(head);
  while (!typed.empty() && !meant.empty() && typed.back() == meant.back()) {
    typed.remove_suffix(1);
    meant.remove_suffix(1);
  }
  const bool swapped = typed.size() == 2 && meant.size() == 2 && typed[0] == meant[1] && typed[1] == meant[0];
  return swapped || std::max(typed.size(), meant.size()) <= 1;
}

/// The words that tell a heading from others, in the singular.
std::set<std::string> telling_words(const Words& words, CellType type) {
  std::set<std::string> telling;
  for (std::string word : words) {
    if (is_listed(
            word,
            "count degree enable enabled is kind level n no num number of size total training type use") ||
        (type == CellType::time && is_listed(word, "at date datetime epoch job time timestamp ts unix")))
      continue;
    if (word.size() > 3 && word.ends_with('s')) word.pop_back();
    telling.insert(word);
  }
  return telling;
}

bool is_near_miss(const Heading& heading, const Field& field) {
  if (heading.text.starts_with("other_") || heading.text.starts_with("predicted_")) return false;
  if (heading.unit && heading.unit->type != field.type) return false;
  if (matches_any(boost::join(heading.words, "_"), field.lookalikes)) return true;
  // These are words in their own right, though they are one letter from a field.
  if (field.unit || is_listed(heading.letters, "node note notes stage stats")) return false;
  const std::set<std::string> telling = telling_words(heading.words, field.type);
  return std::ranges::any_of(field.names(), [&](const std::string& name) {
    return is_typing_error(heading.letters, letters_of(name)) || heading.text.starts_with(name + "_(") ||
           (!telling.empty() && telling == telling_words(heading_words(name), field.type));
  });
}

class HeadingMatcher {
 public:
  HeadingMatcher(const std::vector<std::string>& columns, const Place& header)
      : columns_(columns),
        headings_(columns.begin(), columns.end()),
        header_(header),
        taken_(columns.size()) {}

  /// Columns with the rank of the name that each has.
  using Candidates = std::vector<std::pair<std::size_t, HeadingMatch>>;

  void take_named(const Field& field, Candidates& found) {
    const auto column = std::ranges::find(columns_, *field.heading);
    if (column != columns_.end()) return take(column - columns_.begin(), 0, field, found);
    if (field.heading == "none") return;
    throw InputError(
        {header_.file, header_.line, field.key},
        fmt::format("the table has no column '{}'; {}", *field.heading, suggest(*field.heading, columns_)));
  }

  void take_known(const Field& field, bool exact, Candidates& found) {
    const Words names = field.names();
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const Heading& heading = headings_[column];
      const auto name = std::ranges::find_if(names, [&](const std::string& each) {
        return exact ? heading.text == each && (!field.unit || heading.unit) : heading.spells(each, field);
      });
      if (!taken_[column] && name != names.end())
        take(column, 2 * (name - names.begin()) + (exact ? 0 : 1), field, found);
    }
  }

  void refuse_near_miss(const Field& field) const {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (taken_[column] || !is_near_miss(headings_[column], field)) continue;
      const std::string& name = columns_[column];
      throw InputError({header_.file, header_.line, name},
                       field.key.empty()
                           ? fmt::format("this heading is unknown, but close to '{0}'; if the column holds "
                                         "that, rename it '{0}', and otherwise 'other_{1}'",
                                         field.name, name)
                           : fmt::format("this heading is unknown, but close to '{0}'; if the column holds "
                                         "that, give {1}={2}, and otherwise {1}=none",
                                         field.name, field.key, name));
    }
  }

 private:
  void take(std::size_t column, std::size_t rank, const Field& field, Candidates& found) {
    const std::optional<HeadingUnit>& unit = headings_[column].unit;
    found.push_back(
        {rank, {column, unit && unit->type == field.type ? std::optional(unit->size) : std::nullopt}});
    taken_[column] = true;
  }

  const std::vector<std::string>& columns_;
  std::vector<Heading> headings_;
  const Place& header_;
  std::vector<bool> taken_;
};

std::vector<HeadingMatch> undecided(HeadingMatcher::Candidates candidates, Precedence precedence) {
  std::ranges::stable_sort(candidates, {}, &HeadingMatcher::Candidates::value_type::first);
  std::vector<HeadingMatch> matches;
  for (const auto& [rank, match] : candidates) {
    matches.push_back(match);
    if (precedence == Precedence::listed || (precedence == Precedence::own_name && rank == 0)) break;
  }
  return matches;
}

}  // namespace

std::vector<std::string> Field::names() const {
  return heading ? Words{*heading} : blank_separated(name + " " + synonyms);
}

std::optional<double> unit_named(const std::string& word, CellType type) {
  const auto* found = std::ranges::find_if(kHeadingUnits, [&](const HeadingUnit& each) {
    return each.type == type && is_listed(word, each.spellings);
  });
  return found != kHeadingUnits.end() ? std::optional(found->size) : std::nullopt;
}

std::optional<double> unit_in_title(const std::string& title, const std::string& heading, CellType type) {
  const Words words = heading_words(title);
  bool is_about = false;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    is_about = is_about || words[at].starts_with(heading) || is_listed(words[at], "all times unit units");
    const std::optional<double> unit = unit_named(words[at + 1], type);
    if (!unit || !is_listed(words[at], "in unit units")) continue;
    if (is_about) return unit;
  }
  return std::nullopt;
}

bool heading_means(const std::string& heading, const std::string& name) {
  return heading == name || Heading(heading).letters == letters_of(name);
}

// A column goes to the field for which the user names it, else to one that has its very name, else to one
// that it spells in another way.
std::vector<std::vector<HeadingMatch>> match_headings(const std::vector<std::string>& columns,
                                                      const std::vector<Field>& fields, const Place& header,
                                                      bool refuse_near_misses) {
  HeadingMatcher matcher(columns, header);
  std::vector<HeadingMatcher::Candidates> found(fields.size());
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (fields[field].heading) matcher.take_named(fields[field], found[field]);
  }
  for (const bool exact : {true, false}) {
    for (std::size_t field = 0; field < fields.size(); ++field) {
      if (!fields[field].heading) matcher.take_known(fields[field], exact, found[field]);
    }
  }
  std::vector<std::vector<HeadingMatch>> matches;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (refuse_near_misses && found[field].empty() && !fields[field].heading)
      matcher.refuse_near_miss(fields[field]);
    matches.push_back(undecided(std::move(found[field]), fields[field].precedence));
  }
  return matches;
}

}  // namespace rehearse
