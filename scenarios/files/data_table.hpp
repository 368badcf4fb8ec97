#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/files/text_file.hpp"
#include "sim/node.hpp"

namespace rehearse {

inline constexpr std::size_t kMostTableBytes = 50 * kMegabyte;

/// A table as spreadsheets save them: commas, semicolons or tabs, quotes, title rows and empty rows, and
/// numbers with decimal commas or thousands separators.
class DataTable {
 public:
  struct Row {
    int line = 0;
    std::vector<std::string> cells;  ///< As written.
  };

  /// The header is the first row that has one of `landmarks`, which are column names.
  DataTable(const std::string& text, std::string file, const std::vector<std::string>& landmarks);
  static DataTable read(const std::filesystem::path& path, const std::vector<std::string>& landmarks,
                        const Place& named_at = {});

  /// Rows that another reader has split.
  DataTable(std::string file, std::vector<std::string> columns, std::vector<Row> rows)
      : file_(std::move(file)),
        header_{1, columns},
        columns_(std::move(columns)),
        rows_(std::move(rows)),
        decimal_marks_(columns_.size(), '.') {}

  /// For formats that have none. The table starts at the first row that has the cell `sign`; empty if none
  /// has.
  static std::optional<DataTable> without_header(const std::string& text, const std::string& file,
                                                 const std::vector<std::string>& columns,
                                                 const std::string& sign);

  /// Column names ignore case, and take spaces and hyphens for underscores.
  static std::string column_name(std::string_view heading);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const Row& header() const { return header_; }
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] bool has(std::string_view column) const;

  /// A cell with its place, and with a number in plain form. Empty if the cell is, or the column is absent.
  /// Refuses a row with more cells than the header, since they may have slipped.
  [[nodiscard]] std::optional<Node> cell(const Row& row, std::string_view column) const;

  /// The text of `cell`, for the column at this place. It is several times as fast.
  [[nodiscard]] std::string text(const Row& row, std::size_t column) const;

  /// Refuses a cell that is empty, or a column that is absent.
  [[nodiscard]] Node required(const Row& row, std::string_view column) const;

  /// A row's cells as written, except that numbers are in plain form.
  [[nodiscard]] std::vector<std::string> plain_cells(const Row& row) const;

 private:
  DataTable() = default;

  /// Reads the rows after the first that has a landmark, which becomes the header. False if there is none.
  bool read_rows(const std::string& text, const std::vector<std::string>& landmarks);

  std::string file_;
  Row header_;
  std::vector<std::string> columns_;
  std::vector<Row> rows_;
  std::string decimal_marks_;  // One for each column.
};

/// One line of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_line(const std::vector<std::string>& cells);

}  // namespace rehearse
