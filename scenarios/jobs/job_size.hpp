#pragma once

#include "scenarios/jobs/job_scenario.hpp"

namespace rehearse {

/// Gives a listed job its `gpus`, the pools that it is bound to, its spares, and with a model its `steps`.
void settle_size(ListedJob& job, const JobScenario& own, const Cluster& cluster, Notes& notes);

}  // namespace rehearse
