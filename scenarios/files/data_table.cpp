#include "scenarios/files/data_table.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "scenarios/files/decimal_marks.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

using Row = DataTable::Row;

constexpr std::size_t kMostTitleRows = 50;

/// The rows above the header, and then the header. Empty if there is none.
std::vector<Row> read_through_header(RowReader& reader, const std::vector<std::string>& landmarks) {
  const auto is_landmark = [&](const std::string& cell) {
    const std::string name = DataTable::column_name(cell);
    return std::ranges::any_of(landmarks,
                               [&name](const std::string& each) { return heading_means(name, each); });
  };
  std::vector<Row> rows;
  while (std::optional<Row> row = rows.size() < kMostTitleRows ? reader.next() : std::nullopt) {
    if (std::ranges::any_of(rows.emplace_back(std::move(*row)).cells, is_landmark)) return rows;
  }
  return {};
}

/// What a line such as `decimal_mark: comma` says.
std::optional<char> mark_stated_in(const std::vector<Row>& titles, const std::string& file) {
  constexpr std::string_view kKey = "decimal_mark:";
  for (const Row& title : titles) {
    const std::string line = boost::join(title.cells, " ");
    const std::size_t key = line.find(kKey);
    if (key == std::string::npos) continue;
    const Node word =
        Node::scalar(trimmed_cell(line.substr(key + kKey.size())), {file, title.line, "decimal_mark"});
    return codec::Word{{"point", "comma"}}.index(word) == 0 ? '.' : ',';
  }
  return std::nullopt;
}

/// Whether at least two cells of the last row are numbers, and each is its column's sum.
bool holds_sums(const std::vector<Row>& rows) {
  int sums = 0;
  for (std::size_t column = 0; column < rows.back().cells.size(); ++column) {
    const std::optional<double> last = parse_number(rows.back().cells[column]);
    if (!last) continue;
    double sum = 0;
    for (const Row& row : rows)
      sum += column < row.cells.size() ? parse_number(row.cells[column]).value_or(0) : 0;
    if (std::abs(sum - 2 * *last) > 1e-3 * std::abs(*last)) return false;
    ++sums;
  }
  return sums >= 2;
}

bool last_sums_up(const std::vector<Row>& rows) {
  constexpr auto kLabels =
      std::to_array<std::string_view>({"total", "totals", "total:", "grand_total", "sum", "mean", "average",
                                       "summe", "gesamt", "somme", "totale", "suma"});
  const std::vector<std::string>& cells = rows.back().cells;
  const auto first = std::ranges::find_if(cells, [](const std::string& cell) { return !cell.empty(); });
  if (cells.size() > 1 && std::ranges::count(kLabels, DataTable::column_name(*first)) > 0) return true;
  return rows.size() > 2 && cells.front().empty() && !rows.front().cells.front().empty() && holds_sums(rows);
}

/// The line under the header of a table in Markdown.
bool is_rule(const Row& row) {
  const std::string line = boost::join(row.cells, "");
  return line.find("---") != std::string::npos && line.find_first_not_of("-: ") == std::string::npos;
}

}  // namespace

bool DataTable::read_rows(const std::string& text, const std::vector<std::string>& landmarks) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    RowReader reader(text, delimiter);
    const std::vector<Row> head = read_through_header(reader, landmarks);
    if (head.empty()) continue;
    header_ = head.back();
    for (const Row& row : std::span(head).first(head.size() - 1))
      titles_.push_back(column_name(boost::join(row.cells, " ")));
    delimiter_ = delimiter;
    stated_mark_ = mark_stated_in(head, file_);
    while (std::optional<Row> row = reader.next()) {
      if (row->cells.empty())
        throw InputError(
            {file_, row->line},
            "a quote is never closed, or stands inside a quoted cell; close, double or remove it");
      rows_.push_back(std::move(*row));
    }
    if (!rows_.empty() && rows_.back().cells.front() == "```") rows_.pop_back();  // Copied from Markdown.
    if (!rows_.empty() && is_rule(rows_.front())) rows_.erase(rows_.begin());
    if (!rows_.empty() && last_sums_up(rows_))
      throw InputError({file_, rows_.back().line},
                       "this row sums up the others; remove it, or give it another name");
    return true;
  }
  return false;
}

void DataTable::name_columns(std::vector<std::string> names) {
  headings_ = columns_ = std::move(names);
  notations_.resize(columns_.size());
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const std::string& name = columns_[column];
    if (!places_.emplace(name, column).second && !name.empty() && delimiter_)
      throw InputError({file_, header_.line, name}, "two columns have this name; keep one");
  }
}

DataTable::DataTable(const std::string& text, std::string file, const std::vector<std::string>& landmarks,
                     const std::string& key)
    : file_(std::move(file)) {
  if (!read_rows(text, landmarks))
    throw InputError({.file = file_}, fmt::format("found no header row; it needs a column named {}{}",
                                                  fmt::join(landmarks, " or "),
                                                  key.empty() ? "" : ", or one named in " + key));
  std::erase_if(rows_, [this](const Row& row) { return row.cells == header_.cells; });  // Of joined files.
  std::vector<std::string> names(header_.cells.size());
  std::ranges::transform(header_.cells, names.begin(), column_name);
  name_columns(std::move(names));
}

DataTable::DataTable(std::string file, std::vector<std::string> columns, std::vector<Row> rows)
    : file_(std::move(file)), header_{1, columns}, rows_(std::move(rows)) {
  name_columns(std::move(columns));
}

std::optional<DataTable> DataTable::without_header(const std::string& text, const std::string& file,
                                                   const std::vector<std::string>& columns,
                                                   const std::vector<std::string>& signs) {
  DataTable table;
  table.file_ = file;
  if (!table.read_rows(text, signs)) return std::nullopt;
  table.rows_.insert(table.rows_.begin(), std::exchange(table.header_, {0, columns}));
  table.name_columns(columns);
  return table;
}

void DataTable::recognise(const std::vector<Field>& fields) {
  const std::vector<std::vector<HeadingMatch>> matches =
      match_headings(headings_, fields, {file_, header_.line}, delimiter_.has_value());
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Field& field = fields[index];
    places_[field.name] =
        matches[index].empty() ? std::nullopt : std::optional(matches[index].front().column);
    for (const auto& [column, unit] : matches[index]) {
      notations_[column] = {.type = field.type, .unit = unit, .field_unit = field.unit};
      columns_[column] = field.name;
      if (field.name.find("gbps") != std::string::npos &&
          header_.cells[column].find("Bps") != std::string::npos)
        throw InputError(
            {file_, header_.line, header_.cells[column]},
            fmt::format("a capital B means bytes; give gigabits, under the heading '{}'", field.name));
    }
  }
  settle_decimal_marks();
  for (std::size_t column = 0; column < notations_.size(); ++column) {
    if (notations_[column].type == CellType::time && !notations_[column].unit) use_stated_unit(column);
  }
  for (std::size_t index = 0; index < fields.size(); ++index) check_rivals(fields[index], matches[index]);
}

void DataTable::settle_decimal_marks() {
  std::vector<CellType> types(notations_.size());
  std::ranges::transform(notations_, types.begin(), &Notation::type);
  const std::vector<DecimalMark> marks = delimiter_ ? decimal_marks(rows_, types, *delimiter_, stated_mark_)
                                                    : std::vector<DecimalMark>(types.size());
  for (std::size_t column = 0; column < types.size(); ++column) {
    notations_[column].decimal_mark = marks[column].mark;
    if (marks[column].mark || !is_numeric(types[column])) continue;
    const Node cell = node(rows_[marks[column].doubtful_row], column);
    cell.refuse(
        fmt::format("{} is {} or {}, and the file does not settle which; put the line 'decimal_mark: "
                    "point' or 'decimal_mark: comma' above the header",
                    cell.quoted(), plain_number(cell.text, '.'), plain_number(cell.text, ',')));
  }
}

// A title or a column of its own may give the unit.
void DataTable::use_stated_unit(std::size_t column) {
  constexpr double kLeastUnixTime = 1e8;
  const auto is_unix_time = [&](const Row& row) { return parse_number(text(row, column)) > kLeastUnixTime; };
  std::optional<double> stated;
  for (const std::string& title : titles_)
    stated = stated ? stated : unit_in_title(title, headings_[column], CellType::time);
  std::optional<std::size_t> units = place_of(headings_[column] + "_unit");
  for (const char* name : {"time_unit", "unit", "units"}) units = units ? units : place_of(name);
  if ((!stated && !units) || std::ranges::any_of(rows_, is_unix_time)) return;
  notations_[column].unit = stated;
  for (Row& row : rows_) {
    const std::optional<double> unit =
        units ? unit_named(column_name(text(row, *units)), CellType::time) : std::nullopt;
    const std::optional<double> number = parse_number(text(row, column));
    if (unit && number >= 0) row.cells[column] = fmt::format("{:.0f} us", *number * *unit * 1e6);
  }
}

void DataTable::check_rivals(const Field& field, const std::vector<HeadingMatch>& rivals) const {
  for (std::size_t rival = 1; rival < rivals.size(); ++rival) {
    const std::size_t first = rivals.front().column;
    const std::size_t second = rivals[rival].column;
    const bool same_unit = field.unit || unit(first) == unit(second);
    for (const Row& row : rows_) {
      if (same_unit && text(row, first) == text(row, second)) continue;
      throw InputError(
          {file_, row.line},
          fmt::format("the columns {} and {} both stand for {}, but have '{}' and '{}'; {}", headings_[first],
                      headings_[second], field.name, text(row, first), text(row, second),
                      field.key.empty() ? "keep one" : "name one with " + field.key));
    }
  }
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

std::optional<std::size_t> DataTable::place_of(std::string_view column) const {
  const auto found = places_.find(column);
  return found != places_.end() ? found->second : std::nullopt;
}

std::string DataTable::text(const Row& row, std::size_t column) const {
  for (std::size_t extra = columns_.size(); extra < row.cells.size(); ++extra) {
    if (boost::trim_copy(row.cells[extra]).empty()) continue;
    throw InputError(
        {file_, row.line},
        fmt::format(
            "the row has {} cells, and the header {}; put quotes around cells that hold the separator",
            row.cells.size(), columns_.size()));
  }
  if (column >= std::min(columns_.size(), row.cells.size())) return "";
  const Notation& notation = notations_[column];
  if (notation.type == CellType::label) return trimmed_cell(row.cells[column]);
  std::string plain = plain_number(row.cells[column], notation.decimal_mark);
  if (!notation.field_unit) return plain;
  const std::optional<double> number = parse_number(plain);
  if (number && notation.unit == notation.field_unit) return plain;
  const std::optional<double> amount =
      number ? *number * notation.unit.value()
             : parse_quantity(
                   plain, notation.type == CellType::time ? dimension_of(Seconds()) : dimension_of(Bytes()));
  return amount ? fmt::format("{:.12g}", *amount / *notation.field_unit) : plain;
}

Node DataTable::node(const Row& row, std::size_t column) const {
  return Node::scalar(text(row, column), {file_, row.line, headings_[column]});
}

std::optional<Node> DataTable::cell(const Row& row, std::string_view column) const {
  const std::size_t place = place_of(column).value_or(columns_.size());
  std::string content = text(row, place);
  if (content.empty()) return std::nullopt;
  return Node::scalar(std::move(content), {file_, row.line, headings_[place]});
}

Node DataTable::required(const Row& row, std::string_view column) const {
  if (std::optional<Node> found = cell(row, column)) return std::move(*found);
  if (!has(column))
    throw InputError({file_, header_.line}, fmt::format("the column '{}' is missing; add it", column));
  throw InputError({file_, row.line, std::string(column)}, "is empty; fill it in, or remove the row");
}

std::vector<std::string> DataTable::plain_cells(const Row& row) const {
  std::vector<std::string> cells = row.cells;
  for (std::size_t column = 0; column < std::min(cells.size(), notations_.size()); ++column) {
    std::string plain = plain_number(cells[column], notations_[column].decimal_mark);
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
