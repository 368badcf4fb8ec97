#include "models/jobs/orders.hpp"

#include <algorithm>
#include <cmath>

#include "models/policies.hpp"
#include "sim/policy_table.hpp"

namespace rehearse {
namespace {

/// Slurm divides a priority by the highest of its kind.
template <class Item>
double normalised(const Item* own, const std::vector<Item>& all) {
  if (own == nullptr || own->priority == 0) return 0;
  return 1.0 * own->priority / std::ranges::max_element(all, {}, &Item::priority)->priority;
}

/// With Slurm's classic fair-share factor.
double multifactor(const OrderView& job) {
  const PriorityWeights& weights = job.recipe.weights;
  return -(weights.age * std::min(1.0, (job.now - job.eligible) / weights.max_age) +
           weights.fair_share * std::exp2(-job.accounts.overuse(job.user, job.now)) +
           weights.size * job.cluster_share +
           weights.partition * normalised(job.kind.partition, job.recipe.partitions) +
           weights.qos * normalised(job.kind.qos, job.recipe.qos));
}

// clang-format off
PolicyTable<OrderPolicy>& order_table() {
  using V = const OrderView&;
  static PolicyTable<OrderPolicy> policies{
    {"fifo", "first come, first served", [](V job) { return job.eligible.value(); }},
    {"sjf", "the shortest estimate first", [](V job) { return job.estimate.value(); }},
    {"multifactor", "Slurm's weighted sum of age, fair share, size, partition and QOS", multifactor, true},
    {"srtf", "the shortest remaining estimate first, with preemption", [](V job) { return job.remaining.value(); }, false, true},
    {"las", "Tiresias: jobs that have had less than service_gpu_hours first, with preemption",
     [](V job) { return job.service / kHour < job.recipe.service_gpu_hours ? 0.0 : 1.0; }, false, true},
    {"fair-share", "the user who has lately had least of their share first", [](V job) { return job.accounts.overuse(job.user, job.now); }, true},
    {"edf", "the earliest deadline first", [](V job) { return job.deadline.value(); }},
  };
  return policies;
}
// clang-format on

}  // namespace

std::span<const OrderPolicy> order_policies() { return order_table().all(); }

void register_policy(const OrderPolicy& policy) { order_table().add(policy); }

}  // namespace rehearse
