#pragma once

#include <string>
#include <vector>

#include "analysis/runs/predictor.hpp"

namespace rehearse {

/// The table as CSV, with a prediction appended to each row. It replaces those of an earlier `predict`.
std::string with_predictions(const DataTable& table, const std::vector<Prediction>& predictions);

}  // namespace rehearse
