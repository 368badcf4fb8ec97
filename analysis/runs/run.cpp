#include "analysis/runs/run.hpp"

#include <fmt/format.h>

#include "scenarios/importers/run_table.hpp"
#include "scenarios/serving/estimates.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

// A measurement never decides whether its row is predicted, so one that cannot be read is only noted.
Measurement measurement_of(const DataTable& table, const DataTable::Row& row, Notes& notes) {
  const auto read = [&](const char* column, const auto& use) {
    try {
      if (const std::optional<Node> cell = table.cell(row, column)) use(*cell);
    } catch (const InputError& error) {
      notes.push_back(fmt::format("This measurement is left out: {}", error.what()));
    }
  };
  Measurement measured;
  const RunKind kind = kind_of_table(table);
  if (kind == RunKind::serving) {
    for (const char* name : kServingMeasures)
      read(name, [&](const Node& cell) { measured.serving[name] = codec::Number{1e-9, 1e12}.read(cell); });
    return measured;
  }
  read("step_s", [&](const Node& cell) { measured.step = Seconds(codec::Number{1e-6, 1e9}.read(cell)); });
  for (std::size_t stage = 0; kind == RunKind::rl && stage < kStageColumns.size(); ++stage) {
    read(kStageColumns[stage], [&](const Node& cell) {
      const Seconds time(codec::Number{0, 1e9}.read(cell));
      if (time > Seconds()) measured.stages[static_cast<Stage>(stage)] = time;
    });
  }
  read("peak_mem_gib", [&](const Node& cell) {
    measured.memory = codec::Number{1e-3, 1e6}.read(cell) * kGiB;
  });
  read("peak_mem_kind",
       [&](const Node& cell) { measured.reading = codec::Choice<MemoryReading>{}.read(cell); });
  read("oom", [&](const Node& cell) { measured.out_of_memory = codec::Flag::read(cell); });
  return measured;
}

}  // namespace

std::string Run::cell(const std::string& column) const {
  const auto found = cells.find(column);
  return found != cells.end() ? found->second : "";
}

std::vector<Run> read_runs(const DataTable& table, const Catalogue& catalogue) {
  std::vector<Run> runs;
  for (const DataTable::Row& row : table.rows()) {
    Run& run = runs.emplace_back();
    try {
      for (const std::string& column : table.columns()) {
        if (const std::optional<Node> cell = table.cell(row, column)) run.cells[column] = cell->text;
      }
      run.has_lengths = run.cells.contains("response_len_mean") || !table.has("gpu");
      run.measured = measurement_of(table, row, run.notes);
      run.document = scenario_of_row(table, row, catalogue, run.notes);
    } catch (const InputError& error) {
      run.error = error.what();
    }
  }
  return runs;
}

}  // namespace rehearse
