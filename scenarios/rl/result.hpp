#pragma once

#include "models/rl/outcome.hpp"
#include "scenarios/training/result.hpp"

namespace rehearse {

/// Names and derives all that is reported of an RL run.
Result rl_result(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome, Notes notes);

/// Every name that `rl_result` can report.
std::vector<MetricHelp> rl_metrics();

}  // namespace rehearse
