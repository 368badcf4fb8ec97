#pragma once

#include "models/scheduling/scheduler_state.hpp"

// Jobs that change their size, after ElasticFlow. Their sizes are their own, doubled or halved.

namespace rehearse {

/// The fewest GPUs that meet the job's deadline, or the most that it can use if none do. Its own, if it is
/// not elastic.
int least_gpus(const SchedulerState& state, int job);

/// Shrinks running jobs towards their least, if that lets a waiting one start. Returns whether it did.
bool shrink_for(SchedulerState& state, int job);

/// Gives free GPUs to the jobs that gain most for each, if the gain outweighs a save and a restart.
void grow_jobs(SchedulerState& state);

}  // namespace rehearse
