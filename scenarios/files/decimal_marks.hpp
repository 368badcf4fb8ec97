#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/files/headings.hpp"
#include "scenarios/files/row_reader.hpp"

// Whether 1,234 is about one or about a thousand.
namespace rehearse {

struct DecimalMark {
  std::optional<char> mark = '.';  ///< Empty if the table does not settle it.
  std::size_t doubtful_row = 0;    ///< Then the first row whose number has two readings.
};

/// The mark of each column, since one that was pasted from elsewhere may differ. It is the one that the
/// column's numbers show, else the `stated` one, else the one on which the other columns agree.
std::vector<DecimalMark> decimal_marks(const std::vector<TableRow>& rows, const std::vector<CellType>& types,
                                       char delimiter, std::optional<char> stated);

/// A number with a decimal point and no thousands separators. Other text is only trimmed, and so is a number
/// that needs a `mark` and has none.
std::string plain_number(const std::string& text, std::optional<char> mark);

/// Without blanks at its ends, and with plain spaces for no-break ones.
std::string trimmed_cell(const std::string& text);

/// Whether the reader takes all cells of such a column for numbers.
constexpr bool is_numeric(CellType type) { return type != CellType::label && type != CellType::other; }

}  // namespace rehearse
