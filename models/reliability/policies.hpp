#pragma once

#include "models/reliability/settings.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// What is known whenever a run starts, goes on after a restart, or has made the saves that were asked for.
struct CheckpointView {
  Seconds now;
  int history = 0;  ///< The seed of its failures. A run's range comes from many histories.
  double steps_saved = 0;
  double steps = 0;
  int nodes = 0;
  Seconds step;
  SaveCost save;
  Seconds restart;
  int interruptions = 0;
  Seconds since_interruption;
  Seconds mean_time_to_failure;  ///< That the scenario's rates give.
  Seconds interval;              ///< That `checkpoint.interval` gives.
};

struct SavePlan {
  Seconds interval;          ///< Of work. It is rounded to whole steps.
  std::optional<int> saves;  ///< After which to ask again. Default: only after an interruption.
};

struct CheckpointTraits {};

using CheckpointPolicy = Policy<SavePlan(const CheckpointView&), CheckpointTraits>;
std::vector<CheckpointPolicy> built_in_policies(std::type_identity<CheckpointPolicy> kind);

/// What is known when a job loses nodes.
struct RecoveryView {
  Seconds now;
  int history = 0;
  bool preempted = false;  ///< A spot market has taken them, so they cannot be replaced.
  bool goes_on = false;    ///< They are generators or replicas, which the job does without meanwhile.
  int nodes = 0;
  int lost = 0;    ///< With those that are still down.
  int spares = 0;  ///< That are up.
  Seconds mean_repair;
  double steps_left = 0;
  Seconds step;
  std::function<std::optional<Seconds>()> shrunk_step;  ///< Empty if no smaller layout fits.
};

struct RecoveryTraits {};

/// Under all but `replace`, spares stand in while there are any.
using RecoveryPolicy = Policy<Recovery(const RecoveryView&), RecoveryTraits>;
std::vector<RecoveryPolicy> built_in_policies(std::type_identity<RecoveryPolicy> kind);

/// Those of one simulation, which all its histories share.
struct RunPolicies {
  RunPolicies(const Reliability& settings, const Cluster& cluster)
      : checkpoint(settings.checkpoint.policy, cluster), recovery(settings.recovery_policy(), cluster) {}

  ActivePolicy<CheckpointPolicy> checkpoint;
  ActivePolicy<RecoveryPolicy> recovery;
};

}  // namespace rehearse
