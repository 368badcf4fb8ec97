#include "scenarios/files/decimal_marks.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>

#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

constexpr char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

bool holds(std::string_view text, char letter) { return text.find(letter) != std::string_view::npos; }

/// Whether `text` is digits in groups of three, such as 1,024 or 12,288.5.
bool has_thousands(std::string_view text, char separator, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = text.substr(0, text.find(mark));
  const std::size_t first = whole.find(separator);
  if (first == 0 || first > 3 || whole.starts_with('0') || (whole.size() - first) % 4 != 0) return false;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    const bool separator_due = at >= first && (at - first) % 4 == 0;
    if (separator_due ? whole[at] != separator : !holds("0123456789", whole[at])) return false;
  }
  return !holds(text.substr(whole.size()), separator);
}

/// The plain form of `text`, if it is a number, a time or a size with this decimal mark.
std::optional<std::string> reading(const std::string& cell, char mark) {
  std::string text = cell.substr(0, cell.find_last_of("0123456789.,") + 1);
  const std::string suffix = cell.substr(text.size());
  for (const char separator : {other_mark(mark), ' ', '\''}) {
    if (has_thousands(text, separator, mark)) std::erase(text, separator);
  }
  if (holds(text, other_mark(mark))) return std::nullopt;
  std::ranges::replace(text, mark, '.');
  text += suffix;
  const bool valid = parse_number(text) || parse_quantity(text, dimension_of(Seconds())) ||
                     parse_quantity(text, dimension_of(Bytes()));
  return valid ? std::optional(text) : std::nullopt;
}

/// The marks with which a cell is a number.
std::string possible_marks(const std::string& cell) {
  const std::string text = trimmed_cell(cell);
  return std::string(reading(text, '.') ? "." : "") + (reading(text, ',') ? "," : "");
}

std::string marks_shown(const std::vector<TableRow>& rows, std::size_t column) {
  std::string shown;
  std::string wanted = ".,";
  for (const TableRow& row : rows) {
    if (column >= row.cells.size() || row.cells[column].find_first_of(wanted) == std::string::npos) continue;
    const std::string marks = possible_marks(row.cells[column]);
    if (marks.size() != 1 || holds(shown, marks.front())) continue;
    shown += marks;
    std::erase(wanted, marks.front());
  }
  return shown;
}

/// A mark, which does not hold for numbers with two readings that have one of the `doubted` marks.
struct Presumption {
  char mark;
  std::string doubted;
};

/// What a table says about its columns that show no mark.
struct TableEvidence {
  char delimiter;
  std::string shown;
  std::string shown_by_numbers;  // Other columns may hold versions or lists, such as 2.1 and 0,1.

  [[nodiscard]] Presumption presume(CellType type) const {
    const char usual = delimiter == ';' ? ',' : '.';
    const char unusual = other_mark(usual);
    if (!holds(shown, unusual)) {
      const bool groups = !shown.empty() || delimiter == ',' || type == CellType::whole;
      return {usual, groups ? "" : std::string(1, unusual)};
    }
    if (!holds(shown_by_numbers, unusual)) return {usual, delimiter == ',' ? "," : ".,"};
    return {unusual, holds(shown, usual) ? ".," : ""};
  }
};

DecimalMark checked(const Presumption& presumed, const std::vector<TableRow>& rows, std::size_t column) {
  for (std::size_t row = 0; !presumed.doubted.empty() && row < rows.size(); ++row) {
    const std::vector<std::string>& cells = rows[row].cells;
    if (column < cells.size() && cells[column].find_first_of(presumed.doubted) != std::string::npos &&
        possible_marks(cells[column]).size() == 2)
      return {std::nullopt, row};
  }
  return {presumed.mark};
}

}  // namespace

std::vector<DecimalMark> decimal_marks(const std::vector<TableRow>& rows, const std::vector<CellType>& types,
                                       char delimiter, std::optional<char> stated) {
  std::vector<std::string> shown(types.size());
  TableEvidence evidence{.delimiter = delimiter};
  for (std::size_t column = 0; column < types.size(); ++column) {
    if (types[column] != CellType::label) shown[column] = marks_shown(rows, column);
    evidence.shown += shown[column];
    if (is_numeric(types[column])) evidence.shown_by_numbers += shown[column];
  }
  std::vector<DecimalMark> marks;
  for (std::size_t column = 0; column < types.size(); ++column) {
    Presumption presumed = shown[column].empty() ? evidence.presume(types[column]) : Presumption{'.', ".,"};
    if (stated) presumed = {*stated, ""};
    if (shown[column].size() == 1) presumed = {shown[column].front(), ""};
    marks.push_back(checked(presumed, rows, column));
  }
  return marks;
}

std::string plain_number(const std::string& text, std::optional<char> mark) {
  const auto is_bare = [mark](unsigned char letter) {
    return letter > ' ' && letter < 128 && letter != ',' && letter != '\'' && (letter != '.' || mark == '.');
  };
  if (std::ranges::all_of(text, is_bare)) return text;
  std::string trimmed = trimmed_cell(text);
  const std::optional<std::string> first = reading(trimmed, mark.value_or('.'));
  const std::optional<std::string> second = reading(trimmed, other_mark(mark.value_or('.')));
  if (!mark && first && second && first != second) return trimmed;
  return first.value_or(second.value_or(trimmed));
}

std::string trimmed_cell(const std::string& text) {
  const auto is_plain = [](unsigned char letter) { return letter >= ' ' && letter < 128; };
  if (!text.starts_with(' ') && !text.ends_with(' ') && std::ranges::all_of(text, is_plain)) return text;
  return boost::trim_copy(
      boost::replace_all_copy(boost::replace_all_copy(text, "\u00A0", " "), "\u202F", " "));
}

}  // namespace rehearse
