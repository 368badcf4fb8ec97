#pragma once

#include "models/reliability/settings.hpp"
#include "scenarios/scenario.hpp"

namespace rehearse {

/// Loads the traces that the block `written` names, refuses settings that contradict each other, and notes
/// what was assumed. Listed faults must lie within `nodes`.
void settle_reliability(Reliability& settings, const Node& written, int nodes, bool of_queue, Notes& notes);

/// Refuses what the scenario's work cannot do, and notes keys that need a whole run if there is none.
void check_whole_run(const Scenario& scenario, Notes& notes);

/// The nodes that hold some of these GPUs.
int node_count(const Cluster& cluster, const std::vector<int>& gpus);

}  // namespace rehearse
