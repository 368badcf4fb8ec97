#include "analysis/runs/prediction_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/run_table.hpp"
#include "scenarios/serving/estimates.hpp"

namespace rehearse {
namespace {

using Cells = std::vector<std::string>;

Cells added_columns(RunKind kind) {
  Cells added;
  if (kind == RunKind::serving) {
    for (const char* name : kServingMeasures) added.push_back(fmt::format("predicted_{}", name));
    added.insert(added.end(), {"predicted_tpot_low_s", "predicted_tpot_high_s"});
  } else {
    added = {"predicted_step_s", "predicted_low_s", "predicted_high_s", "predicted_peak_mem_gib",
             "predicted_oom"};
  }
  added.emplace_back("status");
  if (kind == RunKind::rl) added.insert(added.end(), {"predicted_gen_s", "predicted_update_s"});
  added.emplace_back("predicted_notes");
  return added;
}

Cells cells_of_serving(const Prediction& prediction) {
  const auto number = [](double value) { return value > 0 ? fmt::format("{:.6g}", value) : ""; };
  Cells cells;
  for (const char* name : kServingMeasures)
    cells.push_back(number(prediction.serving.contains(name) ? prediction.serving.at(name).value : 0));
  cells.insert(cells.end(), {number(prediction.low.value()), number(prediction.high.value()),
                             std::string(name_of(prediction.status)),
                             fmt::format("{}", fmt::join(prediction.notes, " "))});
  return cells;
}

Cells cells_of(const Prediction& prediction, RunKind kind) {
  if (kind == RunKind::serving) return cells_of_serving(prediction);
  const auto number = [&](double value) {
    return prediction.simulated() ? fmt::format("{:.6g}", value) : "";
  };
  Cells cells{number(prediction.step_s.value),
              number(prediction.low.value()),
              number(prediction.high.value()),
              number(prediction.allocated / kGiB),
              number(prediction.status == Status::does_not_fit ? 1 : 0),
              std::string(name_of(prediction.status)),
              fmt::format("{}", fmt::join(prediction.notes, " "))};
  const auto stage = [&](Stage which) {
    return prediction.simulated() ? number(prediction.stages_s[static_cast<std::size_t>(which)].value) : "";
  };
  if (kind == RunKind::rl) cells.insert(cells.end() - 1, {stage(Stage::generation), stage(Stage::update)});
  return cells;
}

}  // namespace

std::string with_predictions(const DataTable& table, const std::vector<Prediction>& predictions) {
  const RunKind kind = kind_of_table(table);
  const Cells added = added_columns(kind);
  const bool repeated = table.has(added.front());
  const auto line = [&](const Cells& own, const Cells& appended) {
    Cells cells;
    for (std::size_t index = 0; index < table.columns().size(); ++index) {
      if (repeated && std::ranges::count(added, table.columns()[index]) > 0) continue;
      cells.push_back(index < own.size() ? own[index] : "");
    }
    cells.insert(cells.end(), appended.begin(), appended.end());
    return csv_line(cells);
  };

  Cells header = table.header().cells;
  for (std::size_t index = 0; index < header.size(); ++index) {
    if (table.columns()[index] == "status") header[index] = "input_status";
  }
  std::string text = line(header, added);
  for (std::size_t row = 0; row < predictions.size(); ++row)
    text += line(table.plain_cells(table.rows()[row]), cells_of(predictions[row], kind));
  return text;
}

}  // namespace rehearse
