#include "models/rl/uncertainty.hpp"

#include <algorithm>

#include "models/cost/uncertainty.hpp"
#include "models/training/uncertainty.hpp"

namespace rehearse {
namespace {

std::vector<Feature> features_of(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome) {
  const RlRecipe& recipe = job.recipe;
  const auto any_generator = [&plan](const auto& holds) {
    return std::ranges::any_of(plan.generators, holds, &ReplicaPlan::serving);
  };
  const auto in_other_pool = [&plan](const GpuSet& set) { return set.pool != plan.sets.front().pool; };
  return {
      {true, "rollouts on " + plan.generators.front().serving.engine},
      {outcome.environment.episodes > 0, "agents"},
      {recipe.mode != RlMode::sync, "generation that runs ahead"},
      {recipe.oversample > 1 || recipe.migrate_below.has_value(), "oversampling or migration"},
      {recipe.moves_gpus(), "GPUs that move between roles"},
      {recipe.budget.policy.name != "uniform", "a budget policy"},
      {job.others_on_gpu > Bytes(), "several pipelines"},
      {recipe.reward_model.has_value(), "a reward model"},
      {outcome.generation.preempted > 0.1 * outcome.generation.decoded, "much preemption"},
      {any_generator([](const Serving& each) { return each.enforce_eager; }), "eager decoding"},
      {any_generator([](const Serving& each) { return each.attention_groups() > 1; }),
       "data-parallel attention"},
      {std::ranges::any_of(plan.sets, in_other_pool), "several pools"},
  };
}

// Where the two sides overlap, the trainer's time counts for less the longer it waits.
void expose(const RlRecipe& recipe, const StepRecord& step, RunTraits& traits) {
  const PhaseTimes& phases = step.phases;
  const auto share_of = [&](std::initializer_list<Phase> some) {
    Seconds sum;
    for (const Phase phase : some) sum += phases[phase];
    return std::min(1.0, sum / step.time);
  };
  const double fixed = share_of({Phase::switching, Phase::weight_sync, Phase::driver});
  double passes = share_of({Phase::old_log_probs, Phase::reference, Phase::critic, Phase::update});
  if (recipe.mode != RlMode::sync) passes *= passes;
  traits.expose(ErrorCause::host, fixed);
  traits.expose(ErrorCause::update, passes);
  traits.expose(ErrorCause::generation, std::max(0.0, 1 - fixed - passes));
}

}  // namespace

ModelError error_of(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome, Notes& notes) {
  const RlRecipe& recipe = job.recipe;
  const RolePlan& trainer = plan.trainer();
  const StepRecord step = mean_of(steady_steps(recipe, outcome.steps));
  RunTraits traits = basic_traits("rl", job.constants.software, job.model, job.cluster, plan.gpus_in_use());
  add_recipe_traits(trainer.job, trainer.plan.layout, traits);
  add_features(features_of(job, plan, outcome), traits);
  traits.sizes.insert({{"length", std::max(1.0, plan.served.typical_context)},
                       {"batch", 1.0 * recipe.prompts_per_step * recipe.rollouts_per_prompt},
                       {"replica_gpus", plan.generators.front().serving.replica_gpus()}});
  expose(recipe, step, traits);
  const SiteConstants& site = job.constants.pools[job.cluster.pool_of(trainer.gpus.first())].site;
  return model_error(std::move(traits), job.constants, site, notes);
}

}  // namespace rehearse
