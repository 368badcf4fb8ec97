#include "models/reliability/policies.hpp"

#include "models/reliability/cycle.hpp"

namespace rehearse {
namespace {

// The scenario's rate counts as one failure that has been seen.
SavePlan save_by_failures_seen(const CheckpointView& view) {
  const Seconds expected = std::min(view.mean_time_to_failure, view.steps * view.step);
  return {optimal_interval((expected + view.now) / (1 + view.interruptions), view.save)};
}

}  // namespace

std::vector<CheckpointPolicy> built_in_policies(std::type_identity<CheckpointPolicy> /*kind*/) {
  return {
      {"periodic", "Saves as checkpoint.interval says.",
       [](const CheckpointView& view) { return SavePlan{view.interval}; }},
      {"adaptive", "After each restart, the optimal interval for the failures that the run has met.",
       save_by_failures_seen},
  };
}

std::vector<RecoveryPolicy> built_in_policies(std::type_identity<RecoveryPolicy> /*kind*/) {
  const auto always = [](Recovery recovery, const char* help) {
    return RecoveryPolicy{std::string(name_of(recovery)), help, [recovery](const RecoveryView& view) {
                            return view.preempted && recovery == Recovery::replace ? Recovery::wait
                                                                                   : recovery;
                          }};
  };
  return {always(Recovery::replace, "The job gets a new node at once."),
          always(Recovery::wait, "It waits for the repair."),
          always(Recovery::spares, "It takes a spare, or else waits."),
          always(Recovery::shrink, "It takes a spare, or else goes on with fewer replicas.")};
}

}  // namespace rehearse
