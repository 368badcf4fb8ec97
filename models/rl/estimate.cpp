#include "models/rl/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "models/inference/iteration_costs.hpp"
#include "models/inference/replica_speed.hpp"
#include "models/rl/prompts.hpp"
#include "models/rl/weight_sync.hpp"
#include "models/training/bounds.hpp"
#include "models/training/memory.hpp"

namespace rehearse {
namespace {

double rollouts_in_step(const RlRecipe& recipe) {
  return 1.0 * recipe.prompts_per_step * recipe.rollouts_per_prompt;
}

/// A pass without backward takes about a third of one with it.
Seconds training_time(const RlRecipe& recipe, const RlPlan& plan, const Topology& topology, double length) {
  TrainingJob job = plan.trainer().job;
  Recipe& passes = job.recipe;
  if (recipe.train.micro_batch_sequences)
    passes.seq_len = static_cast<int>(std::ceil(length / passes.cp)) * passes.cp;
  passes.global_batch =
      static_cast<int>(std::clamp(rollouts_in_step(recipe) * length / passes.seq_len, 1.0, 1e9));
  const int forwards = (recipe.old_log_probs ? 1 : 0) + (uses_reference(recipe) ? 1 : 0);
  return estimate_step(job, topology).step * (recipe.epochs + forwards / 3.0);
}

/// The most, up to `limit`, for which `holds`.
template <class Value, class Holds>
Value most_that(Value limit, const Holds& holds) {
  Value low{};
  for (int halving = 0; halving < 30; ++halving) {
    const Value middle = (low + limit) / 2;
    (holds(middle) ? low : limit) = middle;
  }
  return low;
}

/// With the rollouts spread so that all replicas end together.
Seconds generation_time(const RlJob& job, const RlPlan& plan, const Topology& topology,
                        double response_tokens) {
  const RlRecipe& recipe = job.recipe;
  const Backlog rollout = Backlog::of_rollout(mean_prompt(recipe), response_tokens);
  const double longest = recipe.mode == RlMode::async ? rollout.tokens : recipe.response_tokens.limit();
  const double all = rollouts_in_step(recipe);
  std::vector<std::pair<ReplicaSpeed, int>> kinds;
  for (const ReplicaPlan& generator : plan.generators) {
    const ServingSite site = site_of(topology, generator.serving, generator.gpus);
    IterationCosts costs(plan.served, generator.serving, job.cluster, site, job.constants);
    kinds.emplace_back(
        ReplicaSpeed(costs, generator.serving, generator.kv_capacity, mean_prompt(recipe) + response_tokens),
        generator.replicas());
  }
  return most_that(kinds.front().first.time_for(rollout * all, longest), [&](Seconds time) {
    double done = 0;
    for (const auto& kind : kinds)
      done += kind.second * most_that(all, [&](double count) {
                return kind.first.time_for(rollout * count, longest) <= time;
              });
    return done < all;
  });
}

/// One copy of the weights over the slowest way.
Seconds sync_time(const RlPlan& plan, const Topology& topology) {
  Seconds longest;
  for (const ReplicaPlan& generator : plan.generators) {
    const Span span =
        route_groups(topology, Pattern::send, {{plan.trainer().gpus.first(), generator.gpus.first}}).span;
    longest = std::max(longest, synced_weights(plan) / span.network_rate);
  }
  return longest;
}

}  // namespace

Seconds RlEstimate::step(const RlRecipe& recipe) const {
  const bool overlap = recipe.batches_ahead() > 0 && recipe.mode != RlMode::sync;
  const Seconds work = overlap ? std::max(training, generation) : training + generation;
  return recipe.syncs_in_background() ? std::max(work, sync) : work + sync;
}

RlEstimate estimate_work(const RlJob& job, const RlPlan& plan, const Topology& topology,
                         double response_tokens) {
  const bool fits = memory_of(plan.trainer().job, plan.trainer().plan).fits() &&
                    std::ranges::all_of(plan.generators, [&job](const ReplicaPlan& each) {
                      return each.budget <= job.cluster.pool_with(each.gpus.first).gpu.memory;
                    });
  return {training_time(job.recipe, plan, topology, mean_prompt(job.recipe) + response_tokens),
          generation_time(job, plan, topology, response_tokens), sync_time(plan, topology), fits};
}

StepEstimate estimate_step(const RlJob& job, const Topology& topology) {
  const RlEstimate work = estimate_work(job, RlPlan(job), topology, mean_response(job.recipe));
  return {work.step(job.recipe), work.may_fit};
}

}  // namespace rehearse
