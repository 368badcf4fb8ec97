#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/catalogue.hpp"
#include "scenarios/files/data_table.hpp"
#include "scenarios/importers/run_fields.hpp"

// Tables with a run of training, RL or serving on each row; docs/predict.md lists the columns.
namespace rehearse {

/// Whether a scenario has one step time, which a run can measure.
bool has_steps(const Node& document);

/// Columns of which a run table has at least one.
std::vector<std::string> run_table_landmarks();

RunKind kind_of_table(const DataTable& table);

/// Recognises the columns. Refuses a table that lacks one which no row can do without.
DataTable as_run_table(DataTable table);

/// Names the columns that are only passed through.
Notes note_unused_columns(const DataTable& table);

/// The scenario of a row. It reads no measurement. What had to be assumed goes to `notes`.
Node scenario_of_row(const DataTable& table, const DataTable::Row& row, const Catalogue& catalogue,
                     Notes& notes);

}  // namespace rehearse
