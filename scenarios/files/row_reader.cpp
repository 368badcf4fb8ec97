#include "scenarios/files/row_reader.hpp"

#include <csv.h>

#include <algorithm>

namespace rehearse {
namespace {

/// libcsv's parser, for one record.
class RecordParser {
 public:
  RecordParser(char delimiter, char quote) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser_, delimiter);
    csv_set_quote(&parser_, quote);
    csv_set_space_func(&parser_, [](unsigned char letter) { return letter == ' ' ? 1 : 0; });
    csv_set_blk_size(&parser_, 1000);
    cells_.reserve(8);
  }
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  ~RecordParser() { csv_free(&parser_); }

  /// Removes the record that `text` starts with. If that is malformed, it gives nothing and leaves the text.
  std::optional<std::vector<std::string>> take(std::string_view& text) && {
    std::string_view rest = text;
    while (!ended_ && !rest.empty()) {
      const std::size_t size = std::min(rest.find('\n'), rest.size() - 1) + 1;
      if (csv_parse(&parser_, rest.data(), size, add_cell, end_record, this) != size) return std::nullopt;
      rest.remove_prefix(size);
      // An open quote can make a cell of the whole file, and the buffer grows only by this much at a time.
      csv_set_blk_size(&parser_, 1000 + text.size() - rest.size());
    }
    if (!ended_ && csv_fini(&parser_, add_cell, end_record, this) != 0) return std::nullopt;
    text = rest;
    return std::move(cells_);
  }

 private:
  static void add_cell(void* cell, std::size_t size, void* self) {
    static_cast<RecordParser*>(self)->cells_.emplace_back(std::string_view(static_cast<char*>(cell), size));
  }
  static void end_record(int /*terminator*/, void* self) { static_cast<RecordParser*>(self)->ended_ = true; }

  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool ended_ = false;
};

}  // namespace

std::optional<TableRow> RowReader::next() {
  const auto is_blank = [](const std::string& cell) {
    return cell.find_first_not_of(" \t") == std::string::npos;
  };
  while (!rest_.empty()) {
    const std::string_view start = rest_;
    TableRow row{line_, {}};
    std::optional<std::vector<std::string>> cells = RecordParser(delimiter_, '"').take(rest_);
    if (!cells) {
      // A quote inside a cell, as in 3.5" disk, is only text.
      cells = RecordParser(delimiter_, '\0').take(rest_);
      if (!cells ||
          std::ranges::any_of(*cells, [](const std::string& cell) { return cell.starts_with('"'); }))
        cells.reset();
      rest_ = start.substr(std::min(start.find('\n'), start.size() - 1) + 1);
    }
    line_ += static_cast<int>(std::ranges::count(start.substr(0, start.size() - rest_.size()), '\n'));
    if (!cells) return row;
    row.cells = std::move(*cells);
    if (!std::ranges::all_of(row.cells, is_blank)) return row;
  }
  return std::nullopt;
}

}  // namespace rehearse
