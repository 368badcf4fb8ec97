#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/files/data_table.hpp"

namespace rehearse {

/// Sequence lengths in tokens, from a column of a table or from a file with one number on each line.
std::vector<int> read_lengths(const std::filesystem::path& path, const std::optional<std::string>& column,
                              const Place& named_at);

/// The same, each with its row, which may also have `others` as columns. A row is visited as often as it
/// counts.
using VisitLength = std::function<void(const DataTable&, const DataTable::Row&, int length)>;
void for_each_length(const std::filesystem::path& path, const std::optional<std::string>& column,
                     const Place& named_at, std::vector<Field> others, const VisitLength& visit);

/// The column that makes a table a histogram.
Field count_field();

/// How often each row counts. A histogram of many millions is thinned in proportion.
std::vector<int> row_counts(const DataTable& table);

}  // namespace rehearse
