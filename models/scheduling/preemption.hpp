#pragma once

#include <span>

#include "models/scheduling/backfill/queue_view.hpp"
#include "models/scheduling/settings.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// What is known when the first waiting job does not fit.
struct PreemptionView {
  QueueView queue;
  int job = 0;
  std::span<const int> stoppable;  ///< Running jobs that are not exempt.
};

struct PreemptionTraits {};

/// The jobs that may be stopped for it, the least valued first. Only those that are needed are, and none if
/// all of them would not make room.
using PreemptionPolicy = Policy<std::vector<int>(const PreemptionView&), PreemptionTraits>;
std::vector<PreemptionPolicy> built_in_policies(std::type_identity<PreemptionPolicy> kind);

/// The scenario's, or else the one that its order implies.
PolicyChoice preemption_of(const SchedulerState& state);
/// The running jobs to stop so that a waiting one fits.
std::vector<int> victims_for(SchedulerState& state, const ActivePolicy<PreemptionPolicy>& policy, int job);

}  // namespace rehearse
