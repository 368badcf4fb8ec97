#pragma once

#include "models/scheduling/job_models.hpp"
#include "scenarios/scenario.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// The whole run of a job that serves, simulated in a process of its own.
std::pair<SimulatedPace, Result> simulate_service(const Scenario& scenario);

}  // namespace rehearse
