#include "scenarios/readers/length_file.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "scenarios/files/data_table.hpp"
#include "scenarios/files/patterns.hpp"
#include "scenarios/files/text_file.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {

namespace {

/// The key `column` beside the key `file` that names the table. Episodes have none.
std::string column_key(const Place& named_at) {
  const std::string& key = named_at.key;
  return key.ends_with(".file") && !key.ends_with("agent.file") ? key.substr(0, key.rfind('.')) + ".column"
                                                                : "";
}

DataTable length_table(const std::string& text, const std::string& file, const Field& length) {
  const std::string start = boost::trim_left_copy(text.substr(0, 1000));
  const std::string first = DataTable::column_name(start.substr(0, start.find('\n')));
  std::optional<DataTable> bare;
  if (!length.heading && parse_number(first))
    bare = DataTable::without_header(text, file, {"length"}, {first});
  return bare ? std::move(*bare) : DataTable(text, file, length.names(), length.key);
}

/// Lengths that only rise, beside one unknown column of whole numbers, may be a histogram.
void refuse_unnamed_counts(const DataTable& table, std::size_t lengths) {
  if (table.columns().size() != 2 || table.has("count") || table.rows().size() < 2) return;
  const std::size_t other = 1 - lengths;
  const std::string& heading = table.columns()[other];
  if (matches_any(heading, "other_* *token* *len* *id *index* idx step* prompt correct episode") ||
      heading.empty())
    return;
  double longest = 0;
  for (const DataTable::Row& row : table.rows()) {
    const double length = parse_number(table.text(row, lengths)).value_or(0);
    const std::optional<double> count = parse_number(table.text(row, other));
    if (length <= std::exchange(longest, length) || !count || *count != std::floor(*count)) return;
  }
  throw InputError(
      {table.file(), table.header().line, heading},
      fmt::format(
          "may count how often each length occurs; if so, rename it 'count', and otherwise 'other_{}'",
          heading));
}

}  // namespace

Field count_field() {
  return {"count", CellType::whole, "counts cnt frequency freq occurrences",
          "n num number weight* share fraction proportion percent* pct prob probability samples responses "
          "requests "
          "sequences prompts rows n_samples num_samples num_responses num_requests num_sequences num_prompts "
          "sample_count response_count request_count prompt_count"};
}

std::vector<int> row_counts(const DataTable& table) {
  constexpr double kMostSamples = 2e6;
  std::vector<int> counts(table.rows().size(), 1);
  if (!table.has("count")) return counts;
  std::ranges::transform(table.rows(), counts.begin(), [&table](const DataTable::Row& row) {
    return codec::Count{0}.read(table.required(row, "count"));
  });
  const double kept =
      std::min(1.0, kMostSamples / std::max(1.0, std::accumulate(counts.begin(), counts.end(), 0.0)));
  double owed = 0.5;
  for (int& count : counts) {
    owed += count * kept;
    count = static_cast<int>(owed);
    owed -= count;
  }
  return counts;
}

void for_each_length(const std::filesystem::path& path, const std::optional<std::string>& column,
                     const Place& named_at, std::vector<Field> others, const VisitLength& visit) {
  Field length{
      .name = "response_tokens",
      .type = CellType::whole,
      .synonyms =
          "response_length response_len output_tokens completion_tokens length lengths tokens seq_len",
      .precedence = Precedence::own_name,
      .key = column_key(named_at)};
  if (column) length.heading = DataTable::column_name(*column);
  DataTable table = length_table(read_text(path, kMostTableBytes, named_at), path.string(), length);
  if (table.has("response_length")) length.precedence = Precedence::listed;
  others.insert(others.begin(), {length, count_field()});
  table.recognise(others);

  if (const std::optional<std::size_t> place = table.place_of(length.name))
    refuse_unnamed_counts(table, *place);
  const std::vector<int> counts = row_counts(table);
  bool any = false;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const DataTable::Row& row = table.rows()[index];
    const std::optional<Node> cell = counts[index] > 0 ? table.cell(row, length.name) : std::nullopt;
    if (!cell) continue;
    const int tokens = codec::Count{}.read(*cell);
    for (int copy = 0; copy < counts[index]; ++copy) visit(table, row, tokens);
    any = true;
  }
  if (!any)
    throw InputError({.file = path.string(), .key = length.names().front()},
                     "the column is empty; add lengths in tokens");
}

std::vector<int> read_lengths(const std::filesystem::path& path, const std::optional<std::string>& column,
                              const Place& named_at) {
  std::vector<int> lengths;
  for_each_length(path, column, named_at, {},
                  [&lengths](const DataTable& /*table*/, const DataTable::Row& /*row*/, int length) {
                    lengths.push_back(length);
                  });
  return lengths;
}

}  // namespace rehearse
