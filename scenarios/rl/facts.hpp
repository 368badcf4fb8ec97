#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "models/rl/outcome.hpp"
#include "scenarios/replicas.hpp"
#include "sim/values/result.hpp"

// What the parts of an RL result are derived from.
namespace rehearse {

struct RlFacts {
  const RlJob& job;
  const RlPlan& plan;
  const RlOutcome& outcome;
  StepRecord step;   ///< The mean of the steady steps.
  double range = 1;  ///< The factor from a time to either end of its 80% range.
  std::optional<double> egress_usd;

  [[nodiscard]] double steps() const { return outcome.step_count(); }
  [[nodiscard]] Seconds duration() const { return outcome.duration(); }

  /// Over the run, of all sets or of those that have a quality.
  [[nodiscard]] GpuSeconds gpu_seconds(bool GpuSet::*quality = nullptr) const {
    GpuSeconds sum;
    for (std::size_t set = 0; set < plan.sets.size(); ++set) {
      if (quality == nullptr || plan.sets[set].*quality) sum += outcome.gpu_seconds[set];
    }
    return sum;
  }
};

inline Seconds busy(const GpuSeconds& uses) {
  return uses[Use::rollout] + uses[Use::update] + uses[Use::reward];
}

inline double per_rollout(const RolloutSums& sums, double RolloutSums::*part) {
  return sums.*part / std::max(1.0, sums.rollouts);
}

std::vector<Split> rl_splits(const RlFacts& facts);
std::vector<Table> rl_tables(const RlFacts& facts);

/// What bounds the step, and what would loosen that.
std::string describe_bound(const RlFacts& facts);

/// When growing responses outgrow the KV cache. Empty unless they do so during the run.
std::optional<std::string> describe_first_preemption(const RlFacts& facts);

/// The phase and the pool that overflow, and what would help.
std::string describe_overflow(const RlFacts& facts);

}  // namespace rehearse
