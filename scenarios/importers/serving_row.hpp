#pragma once

#include "scenarios/importers/run_row.hpp"

namespace rehearse {

/// The inputs of a table of serving benchmarks, besides the model and the hardware.
std::vector<Field> serving_fields();

Node serving_scenario_of(const RunRow& row);

}  // namespace rehearse
