#pragma once

#include <string>
#include <vector>

#include "scenarios/importers/run_row.hpp"

namespace rehearse {

/// The inputs of a table of RL runs, besides the model and the hardware.
std::vector<Field> rl_fields();

/// It has enough steps for its mean lengths to be near the row's.
Node rl_scenario_of(const RunRow& row);

}  // namespace rehearse
