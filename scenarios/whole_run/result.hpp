#pragma once

#include "scenarios/results/declared_metrics.hpp"
#include "scenarios/whole_run/basis.hpp"

namespace rehearse {

/// Adds the time, energy and cost of the whole run to the result of its steps.
void add_whole_run(const Scenario& scenario, const RunBasis& basis, Result& result);

std::vector<MetricHelp> whole_run_metrics();

}  // namespace rehearse
