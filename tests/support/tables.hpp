#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "scenarios/files/data_table.hpp"

namespace rehearse::test {

using Column = std::vector<std::string>;

inline Column column_of(const std::string& csv, const std::string& name) {
  const DataTable table(csv, "output", {name});
  Column cells;
  for (const DataTable::Row& row : table.rows()) cells.push_back(table.cell(row, name).value_or(Node()).text);
  return cells;
}

/// The percentages on the first line, after `heading`, that starts with `label`; -1 stands for a dash.
inline std::vector<double> percentages_of(const std::string& report, const std::string& heading,
                                          const std::string& label) {
  const std::size_t start = report.find(label + "  ", report.find(heading)) + label.size();
  std::istringstream words(report.substr(start, report.find('\n', start) - start));
  std::vector<double> figures;
  for (std::string word; words >> word;) {
    if (word == "-" || word.ends_with('%')) figures.push_back(word == "-" ? -1 : std::stod(word));
  }
  return figures;
}

}  // namespace rehearse::test
