#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/values/errors.hpp"

// Which heading of a table stands for which of a reader's fields.
namespace rehearse {

enum class CellType : std::uint8_t {
  label,  ///< Stays as written, even if it looks like a number.
  other,  ///< A word, or now and then a number.
  whole,
  number,
  time,  ///< Its heading may end in a unit, as `wait (min)` does.
  size,  ///< The same, for bytes.
};

/// What decides between several columns that stand for one field.
enum class Precedence : std::uint8_t {
  none,      ///< Their cells must be equal.
  own_name,  ///< The field's own name wins. Without it, their cells must be equal.
  listed,    ///< The first name wins.
};

/// A column that a reader uses.
struct Field {
  std::string name;
  CellType type = CellType::number;
  std::string synonyms;    ///< Separated by spaces.
  std::string lookalikes;  ///< Shell patterns for headings that may or may not mean this field.
  Precedence precedence = Precedence::none;
  /// Where `name` ends in a unit, as `step_s` does: its seconds or bytes. Synonyms must then state theirs.
  std::optional<double> unit;
  std::string key;                     ///< With which a user can name the column, if there is one.
  std::optional<std::string> heading;  ///< The value of that key. `none` says that there is no such column.

  /// What the column may be called.
  [[nodiscard]] std::vector<std::string> names() const;
};

struct HeadingMatch {
  std::size_t column = 0;
  std::optional<double> unit;  ///< The seconds or bytes that the heading names.
};

/// The seconds or bytes that a word in lower case names.
std::optional<double> unit_named(const std::string& word, CellType type);

/// Those that a title such as `all times in hours` or `durations in minutes` gives the column with this
/// heading.
std::optional<double> unit_in_title(const std::string& title, const std::string& heading, CellType type);

/// Whether a heading is `name`, apart from punctuation and a unit at its end.
bool heading_means(const std::string& heading, const std::string& name);

/// For each field, the columns that stand for it and that its precedence does not decide between. A field
/// that has none is refused if another heading is a near miss of it. `columns` are in lower case.
std::vector<std::vector<HeadingMatch>> match_headings(const std::vector<std::string>& columns,
                                                      const std::vector<Field>& fields, const Place& header,
                                                      bool refuse_near_misses);

}  // namespace rehearse
