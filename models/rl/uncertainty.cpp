#include "models/rl/uncertainty.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rehearse {
namespace {

std::vector<Doubt> doubts_about(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome) {
  const RlRecipe& recipe = job.recipe;
  const auto spans_attention_groups = [](const ReplicaPlan& each) {
    return each.serving.attention_groups() > 1;
  };
  const auto in_other_pool = [&plan](const GpuSet& set) { return set.pool != plan.sets.front().pool; };
  return {
      {outcome.environment.episodes > 0, 0.15, "agents"},
      {recipe.mode == RlMode::async, 0.08, "mode: async with known lengths"},
      {recipe.oversample > 1 || recipe.migrate_below.has_value(), 0.06, "oversampling or migration"},
      {recipe.budget.policy.name != "uniform", 0.04, "a budget policy"},
      {job.others_on_gpu > Bytes(), 0.1, "several pipelines"},
      {recipe.reward_model.has_value(), 0.04, "a reward model"},
      {outcome.generation.preempted > 0.1 * outcome.generation.decoded, 0.1, "much preemption"},
      {std::ranges::any_of(plan.generators, spans_attention_groups), 0.12, "data-parallel attention"},
      {std::ranges::any_of(plan.sets, in_other_pool), 0.06, "several pools"},
  };
}

}  // namespace

Uncertainty uncertainty_of(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome) {
  const Resolved<LoopConstants>& loop = job.constants.loop.value();
  Uncertainty uncertainty{.deviation = loop.error};
  if (!loop.measured) {
    uncertainty.widen(
        0, job.recipe.framework == "generic"
               ? "No RL framework is named. Generic constants are used"
               : fmt::format("No measured RL run has the framework '{}'. It gets generic constants",
                             job.recipe.framework));
  }
  std::vector<int> firsts(plan.sets.size());
  std::ranges::transform(plan.sets, firsts.begin(), [](const GpuSet& set) { return set.gpus.first; });
  uncertainty.add_gpus(job.cluster, job.constants, pools_of(job.cluster, firsts));
  uncertainty.add(doubts_about(job, plan, outcome));
  constexpr double kSettled = 0.03;
  if (const double chance = chance_in_mean(job.recipe, outcome.steps).value_or(0); chance > kSettled)
    uncertainty.widen(
        chance,
        "The steps are too few for their mean to settle; step_chance_share says how far it may be off");
  return uncertainty;
}

}  // namespace rehearse
