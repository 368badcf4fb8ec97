#pragma once

#include "models/scheduling/resizing.hpp"
#include "models/scheduling/scheduler_state.hpp"

namespace rehearse {

// Jobs that change their size. Their sizes are their own, doubled or halved, and each change costs a save and
// a restart. But where only generators come and go, they do so node by node, and the job runs on.

/// The fewest GPUs that meet the job's deadline, or the most that it can use if none do. Its own, if it is
/// not elastic.
int least_gpus(const SchedulerState& state, int job);

/// Resizes jobs as the policy says: until the `waiting` job fits, or without one while GPUs are free.
void resize_jobs(SchedulerState& state, const ActivePolicy<ResizingPolicy>& policy,
                 std::optional<int> waiting);

/// Takes a node's generators from a job that can go on without them. Returns whether it could.
bool give_up_node(SchedulerState& state, int job, int node);

}  // namespace rehearse
