#pragma once

#include <vector>

#include "models/scheduling/scheduler_state.hpp"

namespace rehearse {

PreemptBy preempt_by(const SchedulerState& state);

/// The running jobs to stop so that a waiting one fits: the lowest in rank first, and none that is not
/// needed. None if that cannot be done.
std::vector<int> victims_for(SchedulerState& state, int job);

}  // namespace rehearse
