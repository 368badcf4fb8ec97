#pragma once

#include "sim/policy.hpp"
#include "sim/units.hpp"

namespace rehearse {

/// What is known when a step's update has ended.
struct SyncView {
  Seconds now;
  int step = 0;
  int lag = 1;        ///< Steps by which the generators are behind without this sync.
  bool must = false;  ///< The staleness, a validation or the end of the run needs it.
  int ready_groups = 0;
  long running_rollouts = 0;
  Seconds last_sync;  ///< What the one before took, with its wait for rollouts.
};

struct SyncTraits {};

/// Whether the generators get the new weights now.
using SyncPolicy = Policy<bool(const SyncView&), SyncTraits>;
std::vector<SyncPolicy> built_in_policies(std::type_identity<SyncPolicy> kind);

}  // namespace rehearse
