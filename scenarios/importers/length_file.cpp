#include "scenarios/importers/length_file.hpp"

#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>

#include "scenarios/files/data_table.hpp"
#include "scenarios/files/text_file.hpp"
#include "sim/codecs.hpp"

namespace rehearse {

std::vector<int> read_lengths(const std::filesystem::path& path, const std::optional<std::string>& column,
                              const Place& named_at) {
  std::vector<std::string> names{"length", "lengths", "tokens", "seq_len"};
  if (column) names = {DataTable::column_name(*column)};
  const std::string text = read_text(path, kMostTableBytes, named_at);
  const std::string start = boost::trim_left_copy(text.substr(0, 1000));
  const bool bare = !column && parse_number(boost::trim_copy(start.substr(0, start.find('\n'))));
  const DataTable table(bare ? "length\n" + text : text, path.string(), names);
  const std::string& name =
      *std::ranges::find_if(names, [&](const std::string& each) { return table.has(each); });

  std::vector<int> lengths;
  for (DataTable::Row row : table.rows()) {
    row.line -= bare ? 1 : 0;
    constexpr auto kSummaries = std::to_array<std::string_view>({"total", "sum", "mean", "average"});
    if (std::ranges::count(kSummaries, DataTable::column_name(row.cells.front())) > 0) {
      throw InputError({path.string(), row.line},
                       "this row sums up the others, and is not a sequence; remove it");
    }
    if (const std::optional<Node> cell = table.cell(row, name)) lengths.push_back(codec::Count{}.read(*cell));
  }
  if (lengths.empty())
    throw InputError({.file = path.string(), .key = name}, "the column is empty; add lengths in tokens");
  return lengths;
}

}  // namespace rehearse
