#pragma once

#include <string>
#include <vector>

#include "analysis/runs/run.hpp"
#include "scenarios/importers/logs/step_log.hpp"

namespace rehearse {

/// The steps of a log of this scenario, as runs. Training gives one, with the median step. RL gives a few,
/// each the mean of steps with like lengths. Refuses a log that contradicts the scenario.
std::vector<Run> runs_in_log(StepLog log, const Node& document, const std::string& file, Notes& notes);

}  // namespace rehearse
