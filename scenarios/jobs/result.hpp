#pragma once

#include "scenarios/jobs/workload.hpp"
#include "scenarios/results/declared_metrics.hpp"

namespace rehearse {

std::vector<MetricHelp> jobs_metrics();

}  // namespace rehearse
