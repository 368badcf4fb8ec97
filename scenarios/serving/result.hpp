#pragma once

#include "models/serving/outcome.hpp"
#include "scenarios/results/declared_metrics.hpp"
#include "scenarios/scenario.hpp"

namespace rehearse {

Result serving_result(const Scenario& scenario, const ServingOutcome& outcome);

std::vector<MetricHelp> serving_metrics();

}  // namespace rehearse
