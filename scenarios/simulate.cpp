#include "scenarios/simulate.hpp"

#include "scenarios/fit_advice.hpp"
#include "scenarios/training_result.hpp"
#include "sim/isolation.hpp"
#include "sim/packing.hpp"

namespace rehearse {

Result simulate(const Scenario& scenario, const SimulationOptions& options) {
  return unpack<Result>(run_isolated([&] { return pack(simulate_here(scenario, options)); }));
}

Result simulate_here(const Scenario& scenario, const SimulationOptions& options) {
  return scenario.locating_errors([&] {
    TrainingStep step(scenario.job(), scenario.plan(), options.folding);
    step.run_alone();
    Result result = training_result(scenario, step);
    if (options.timeline) result.timeline = step.timing().timeline();
    if (result.misfit && options.advice) *result.misfit += "\n" + advise_on_fit(scenario);
    return result;
  });
}

}  // namespace rehearse
