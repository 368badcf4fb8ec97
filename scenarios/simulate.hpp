#pragma once

#include "scenarios/scenario.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// Simulates in a forked child, so call it only while this process has one thread; see `WorkerPool`.
Result simulate(const Scenario& scenario, const SimulationOptions& options = {});

/// Simulates in this process, which can then never simulate again.
Result simulate_here(const Scenario& scenario, const SimulationOptions& options = {});

}  // namespace rehearse
