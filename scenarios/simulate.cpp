#include "scenarios/simulate.hpp"

#include "scenarios/workload.hpp"
#include "sim/process/isolated.hpp"

namespace rehearse {

Result simulate(const Scenario& scenario, const SimulationOptions& options) {
  return isolated([&] { return simulate_here(scenario, options); });
}

Result explain(const Scenario& scenario, std::optional<Seconds> measured) {
  return scenario.workload().explain(scenario, measured);
}

Result simulate_here(const Scenario& scenario, const SimulationOptions& options) {
  return locating_errors(scenario.document(),
                         [&] { return scenario.workload().simulate(scenario, options); });
}

}  // namespace rehearse
