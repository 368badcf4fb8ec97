#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/files/headings.hpp"
#include "scenarios/files/row_reader.hpp"
#include "scenarios/files/text_file.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

inline constexpr std::size_t kMostTableBytes = 50 * kMegabyte;

/// A table as spreadsheets save them: commas, semicolons or tabs, quotes, title rows and empty rows, and
/// numbers with decimal commas or thousands separators.
class DataTable {
 public:
  using Row = TableRow;

  /// The header is the first row that has one of `landmarks`, which are column names. `key` is that with
  /// which a user can name another.
  DataTable(const std::string& text, std::string file, const std::vector<std::string>& landmarks,
            const std::string& key = "");
  static DataTable read(const std::filesystem::path& path, const std::vector<std::string>& landmarks,
                        const Place& named_at = {});

  /// Rows that another reader has split, in a format that defines its headings and its numbers.
  DataTable(std::string file, std::vector<std::string> columns, std::vector<Row> rows);

  /// For formats that have none. The table starts at the first row that has one of the cells `signs`; empty
  /// if none has.
  static std::optional<DataTable> without_header(const std::string& text, const std::string& file,
                                                 const std::vector<std::string>& columns,
                                                 const std::vector<std::string>& signs);

  /// Gives columns the names of the fields that they stand for. Refuses a near miss of a field, rival columns
  /// for one, and a field's number that has two readings. Every reader calls it before it reads a cell.
  void recognise(const std::vector<Field>& fields);

  /// Column names ignore case, and take spaces and hyphens for underscores.
  static std::string column_name(std::string_view heading);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const Row& header() const { return header_; }
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] bool has(std::string_view column) const { return place_of(column).has_value(); }
  [[nodiscard]] std::optional<std::size_t> place_of(std::string_view column) const;

  /// The name that a column had before `recognise`.
  [[nodiscard]] const std::string& heading(std::size_t column) const { return headings_[column]; }

  /// The seconds or bytes that its heading names.
  [[nodiscard]] std::optional<double> unit(std::size_t column) const { return notations_[column].unit; }

  /// A cell with its place, and with a number in plain form. Empty if the cell is, or the column is absent.
  /// Refuses a row with more cells than the header, since they may have slipped.
  [[nodiscard]] std::optional<Node> cell(const Row& row, std::string_view column) const;

  /// The text of `cell`, for the column at this place. It is several times as fast.
  [[nodiscard]] std::string text(const Row& row, std::size_t column) const;
  [[nodiscard]] Node node(const Row& row, std::size_t column) const;

  /// Refuses a cell that is empty, or a column that is absent.
  [[nodiscard]] Node required(const Row& row, std::string_view column) const;

  /// A row's cells as written, except that numbers are in plain form.
  [[nodiscard]] std::vector<std::string> plain_cells(const Row& row) const;

 private:
  /// How a column's cells are written.
  struct Notation {
    CellType type = CellType::other;
    std::optional<char> decimal_mark;
    std::optional<double> unit;
    std::optional<double> field_unit;  ///< That in its field's name, to which cells are converted.
  };

  DataTable() = default;

  /// Reads the rows after the first that has a landmark, which becomes the header. False if there is none.
  bool read_rows(const std::string& text, const std::vector<std::string>& landmarks);
  void name_columns(std::vector<std::string> names);
  void settle_decimal_marks();
  void use_stated_unit(std::size_t column);
  void check_rivals(const Field& field, const std::vector<HeadingMatch>& rivals) const;

  std::string file_;
  std::vector<std::string> titles_;  // In lower case.
  Row header_;
  std::vector<std::string> headings_;
  std::vector<std::string> columns_;
  std::vector<Notation> notations_;
  std::map<std::string, std::optional<std::size_t>, std::less<>> places_;
  std::vector<Row> rows_;
  std::optional<char> delimiter_;  // Empty if another reader split the rows.
  std::optional<char> stated_mark_;
};

/// One line of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_line(const std::vector<std::string>& cells);

}  // namespace rehearse
