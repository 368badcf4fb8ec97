#pragma once

#include "models/reliability/settings.hpp"
#include "models/rl/plan.hpp"

namespace rehearse {

/// For each of the run's nodes, its GPUs if it only generates, so that the trainer goes on without it; else
/// none.
std::vector<GpuRange> generator_nodes(const RlJob& job, const RlPlan& plan);

/// Those of the spot pool, if the run has no other nodes there; else none.
std::vector<GpuRange> spot_generators(const RlJob& job, const RlPlan& plan, const Spot& spot);

}  // namespace rehearse
