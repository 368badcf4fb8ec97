#pragma once

#include "models/cost/step_estimate.hpp"
#include "models/rl/plan.hpp"
#include "platforms/topology.hpp"

namespace rehearse {

/// The work of a step, in closed form.
struct RlEstimate {
  Seconds training;
  Seconds generation;
  Seconds sync;
  bool may_fit = true;

  /// With the overlap that the recipe's mode gives.
  [[nodiscard]] Seconds step(const RlRecipe& recipe) const;
};

/// For responses of this mean length.
RlEstimate estimate_work(const RlJob& job, const RlPlan& plan, const Topology& topology,
                         double response_tokens);

/// From estimates of the trainer, the replicas and the weight sync. It is no bound. Refuses an invalid
/// layout.
StepEstimate estimate_step(const RlJob& job, const Topology& topology);

}  // namespace rehearse
