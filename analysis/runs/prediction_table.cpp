#include "analysis/runs/prediction_table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rehearse {
namespace {

using Cells = std::vector<std::string>;

Cells cells_of(const Prediction& prediction) {
  const auto number = [&](double value) {
    return prediction.simulated() ? fmt::format("{:.6g}", value) : "";
  };
  return {number(prediction.step_s.value),
          number(prediction.low.value()),
          number(prediction.high.value()),
          number(prediction.allocated / kGiB),
          number(prediction.status == Status::does_not_fit ? 1 : 0),
          std::string(name_of(prediction.status)),
          fmt::format("{}", fmt::join(prediction.notes, " "))};
}

}  // namespace

std::string with_predictions(const DataTable& table, const std::vector<Prediction>& predictions) {
  const Cells added{"predicted_step_s", "predicted_low_s", "predicted_high_s", "predicted_peak_mem_gib",
                    "predicted_oom",    "status",          "predicted_notes"};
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
    text += line(table.plain_cells(table.rows()[row]), cells_of(predictions[row]));
  return text;
}

}  // namespace rehearse
