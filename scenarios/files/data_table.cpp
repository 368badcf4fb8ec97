#include "scenarios/files/data_table.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "sim/quantity_text.hpp"

namespace rehearse {
namespace {

using Row = DataTable::Row;

constexpr std::size_t kMostTitleRows = 50;
constexpr std::string_view kDigits = "0123456789";

/// Reads rows one at a time, by RFC 4180.
class RowReader {
 public:
  RowReader(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

  /// The next row with anything in it.
  std::optional<Row> next() {
    while (!text_.empty()) {
      Row row{line_, {cell()}};
      while (take(delimiter_)) row.cells.push_back(cell());
      take('\n');
      ++line_;
      if (std::ranges::any_of(row.cells,
                              [](const std::string& text) { return !boost::trim_copy(text).empty(); }))
        return row;
    }
    return std::nullopt;
  }

  std::optional<int> unclosed_quote_line;

 private:
  bool take(char wanted) {
    if (!text_.starts_with(wanted)) return false;
    text_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = text_.substr(0, text_.find_first_of(stops));
    text_.remove_prefix(taken.size());
    return taken;
  }

  std::string cell() {
    std::string content;
    const std::size_t first = text_.find_first_not_of(' ');
    if (first != std::string_view::npos && text_[first] == '"') text_.remove_prefix(first);
    while (take('"')) {
      content += take_until("\"");
      if (!take('"')) unclosed_quote_line = line_;
      if (text_.starts_with('"')) content += '"';
    }
    line_ += static_cast<int>(std::ranges::count(content, '\n'));
    return content += take_until(std::string{delimiter_, '\n'});
  }

  std::string_view text_;
  char delimiter_;
  int line_ = 1;
};

/// Reads up to and including the header.
std::optional<Row> find_header(RowReader& reader, const std::vector<std::string>& landmarks) {
  const auto is_landmark = [&](const std::string& cell) {
    return std::ranges::count(landmarks, DataTable::column_name(cell)) > 0;
  };
  for (std::size_t count = 0; count < kMostTitleRows; ++count) {
    std::optional<Row> row = reader.next();
    if (!row || std::ranges::any_of(row->cells, is_landmark)) return row;
  }
  return std::nullopt;
}

/// Whether `text` is digits in groups of three, such as 1,024 or 12,288.5.
bool has_thousands(std::string_view text, char separator, char point) {
  const std::string_view whole = text.substr(0, text.find(point));
  const std::size_t first = whole.find(separator);
  if (first == 0 || first > 3 || whole.starts_with('0') || (whole.size() - first) % 4 != 0) return false;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    const bool separator_due = at >= first && (at - first) % 4 == 0;
    if (separator_due ? whole[at] != separator : kDigits.find(whole[at]) == std::string_view::npos)
      return false;
  }
  return true;
}

std::string plain_number(const std::string& text, bool decimal_comma) {
  const auto is_bare = [decimal_comma](char letter) {
    return letter > ' ' && letter != ',' && letter != '\'' && (letter != '.' || !decimal_comma);
  };
  if (std::ranges::all_of(text, is_bare)) return text;
  std::string plain = boost::replace_all_copy(boost::replace_all_copy(text, "\u00A0", " "), "\u202F", " ");
  boost::trim(plain);
  const std::string trimmed = plain;
  for (const char separator : {decimal_comma ? '.' : ',', ' ', '\''}) {
    if (has_thousands(plain, separator, decimal_comma ? ',' : '.')) std::erase(plain, separator);
  }
  if (decimal_comma) std::ranges::replace(plain, ',', '.');
  return parse_number(plain) ? plain : trimmed;
}

/// Whether `text` is a number in which `mark` can only be the decimal mark.
bool shows_decimal_mark(const std::string& text, char mark) {
  if (std::ranges::count(text, mark) != 1 || has_thousands(text, mark, '\0')) return false;
  return parse_number(plain_number(text, mark == ',')).has_value();
}

/// By column, since one pasted from elsewhere may differ. A column that shows no mark follows the others
/// if they agree, and else the delimiter.
std::string decimal_marks(const std::vector<Row>& rows, std::size_t columns, char delimiter) {
  constexpr char kUnknown = '?';
  std::string marks(columns, kUnknown);
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < std::min(columns, row.cells.size()); ++column) {
      for (const char mark : {',', '.'}) {
        if (marks[column] == kUnknown && shows_decimal_mark(row.cells[column], mark)) marks[column] = mark;
      }
    }
  }
  const auto shown = [&marks](char mark) { return marks.find(mark) != std::string::npos; };
  const bool comma = shown(',') == shown('.') ? delimiter == ';' : shown(',');
  std::ranges::replace(marks, kUnknown, comma ? ',' : '.');
  return marks;
}

bool sums_up(const Row& row) {
  constexpr auto kLabels =
      std::to_array<std::string_view>({"total", "totals", "total:", "grand_total", "sum", "mean", "average"});
  const auto first = std::ranges::find_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
  return row.cells.size() > 1 && std::ranges::count(kLabels, DataTable::column_name(*first)) > 0;
}

}  // namespace

bool DataTable::read_rows(const std::string& text, const std::vector<std::string>& landmarks) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    RowReader reader(text, delimiter);
    const std::optional<Row> header = find_header(reader, landmarks);
    if (!header) continue;
    header_ = *header;
    while (std::optional<Row> row = reader.next()) rows_.push_back(std::move(*row));
    if (reader.unclosed_quote_line)
      throw InputError({file_, *reader.unclosed_quote_line}, "a quote is never closed; close or remove it");
    if (!rows_.empty() && rows_.back().cells.front() == "```") rows_.pop_back();  // Copied from Markdown.
    if (!rows_.empty() && sums_up(rows_.back()))
      throw InputError({file_, rows_.back().line},
                       "this row sums up the others; remove it, or give it another name");
    decimal_marks_ = decimal_marks(rows_, std::max(header_.cells.size(), columns_.size()), delimiter);
    return true;
  }
  return false;
}

DataTable::DataTable(const std::string& text, std::string file, const std::vector<std::string>& landmarks)
    : file_(std::move(file)) {
  if (!read_rows(text, landmarks))
    throw InputError({.file = file_}, fmt::format("found no header row; it needs a column named {}",
                                                  fmt::join(landmarks, " or ")));
  std::set<std::string> seen;
  for (const std::string& heading : header_.cells) {
    const std::string& name = columns_.emplace_back(column_name(heading));
    if (!name.empty() && !seen.insert(name).second)
      throw InputError({file_, header_.line, name}, "two columns have this name; keep one");
  }
}

std::optional<DataTable> DataTable::without_header(const std::string& text, const std::string& file,
                                                   const std::vector<std::string>& columns,
                                                   const std::string& sign) {
  DataTable table;
  table.file_ = file;
  table.columns_ = columns;
  if (!table.read_rows(text, {sign})) return std::nullopt;
  table.rows_.insert(table.rows_.begin(), std::exchange(table.header_, {0, columns}));
  return table;
}

DataTable DataTable::read(const std::filesystem::path& path, const std::vector<std::string>& landmarks,
                          const Place& named_at) {
  return {read_text(path, kMostTableBytes, named_at), path.string(), landmarks};
}

std::string DataTable::column_name(std::string_view heading) {
  std::string name =
      boost::to_lower_copy(boost::trim_copy(boost::replace_all_copy(std::string(heading), "\u00A0", " ")));
  std::ranges::replace_if(
      name, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return name;
}

bool DataTable::has(std::string_view column) const { return std::ranges::count(columns_, column) > 0; }

std::string DataTable::text(const Row& row, std::size_t column) const {
  for (std::size_t extra = columns_.size(); extra < row.cells.size(); ++extra) {
    if (boost::trim_copy(row.cells[extra]).empty()) continue;
    throw InputError(
        {file_, row.line},
        fmt::format(
            "the row has {} cells, and the header {}; put quotes around cells that hold the separator",
            row.cells.size(), columns_.size()));
  }
  return column < std::min(columns_.size(), row.cells.size())
             ? plain_number(row.cells[column], decimal_marks_[column] == ',')
             : "";
}

std::optional<Node> DataTable::cell(const Row& row, std::string_view column) const {
  std::string content = text(row, std::ranges::find(columns_, column) - columns_.begin());
  if (content.empty()) return std::nullopt;
  return Node::scalar(std::move(content), {file_, row.line, std::string(column)});
}

Node DataTable::required(const Row& row, std::string_view column) const {
  if (std::optional<Node> found = cell(row, column)) return std::move(*found);
  if (!has(column))
    throw InputError({file_, header_.line}, fmt::format("the column '{}' is missing; add it", column));
  throw InputError({file_, row.line, std::string(column)}, "is empty; fill it in, or remove the row");
}

std::vector<std::string> DataTable::plain_cells(const Row& row) const {
  std::vector<std::string> cells = row.cells;
  for (std::size_t column = 0; column < std::min(cells.size(), decimal_marks_.size()); ++column) {
    std::string plain = plain_number(cells[column], decimal_marks_[column] == ',');
    if (parse_number(plain)) cells[column] = std::move(plain);
  }
  return cells;
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (std::string cell : cells) {
    if (cell.find_first_of("=+-@\t\r") == 0 && cell.size() > 1 && !parse_number(cell)) cell.insert(0, "'");
    const bool needs_quotes = cell.find_first_of(",\"\n") != std::string::npos;
    written.push_back(needs_quotes ? '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"' : cell);
  }
  return fmt::format("{}\n", fmt::join(written, ","));
}

}  // namespace rehearse
