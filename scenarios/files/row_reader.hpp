#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rehearse {

struct TableRow {
  int line = 0;
  std::vector<std::string> cells;  ///< As written, without quotes and the spaces around them.
};

/// Splits delimited text into rows, by RFC 4180.
class RowReader {
 public:
  /// The text must outlive this.
  RowReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  /// The next row with anything in it. One whose quotes do not pair up has no cells.
  std::optional<TableRow> next();

 private:
  std::string_view rest_;
  char delimiter_;
  int line_ = 1;
};

}  // namespace rehearse
