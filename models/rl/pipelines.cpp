#include "models/rl/pipelines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "models/rl/prompts.hpp"

namespace rehearse {
namespace {

constexpr std::size_t kMostPipelines = 16;

/// The CUDA contexts of a pipeline whose state is on the host.
constexpr Bytes kSleepingPipeline = 1.5 * kGiB;

void check_policy(const RlRecipe& recipe) {
  const Sharing& sharing = recipe.sharing;
  if (sharing.policy == "rebalance" && recipe.colocated())
    refuse("rl.sharing.policy",
           "rebalance moves replicas that have GPUs of their own; use placement: disaggregated, or borrow");
  if (sharing.policy == "borrow" && recipe.colocated() && !sharing.interference)
    refuse("rl.sharing.interference",
           "is missing, and no published figure could stand in; give how much longer work takes on a shared "
           "GPU, such as 0.15");
}

void check_sharing(const RlJob& job, const RlPlan& plan) {
  const RlRecipe& recipe = job.recipe;
  if (recipe.pipelines.size() < 2 || recipe.pipelines.size() > kMostPipelines)
    refuse("rl.pipelines", fmt::format("has {}; give 2 to {}", recipe.pipelines.size(), kMostPipelines));
  check_policy(recipe);
  const IdleOffload& offload = recipe.idle_offload;
  if (offload.parameters == false || offload.optimizer == false || offload.frozen == false)
    refuse("rl.idle_offload", "pipelines swap their state out between uses; remove this");
  if (recipe.budget.gpu_hours)
    refuse("rl.budget.gpu_hours", "is for one run; remove this, and give each pipeline its steps");
  if (plan.environment)
    refuse("rl.agent.gpu_environment", "cannot be shared between pipelines; remove one of the two");
  if (recipe.colocated()) return;
  if (plan.takes_turns())
    refuse("rl.pipelines",
           "need roles that are all colocated, or generators with GPUs of their own; remove first_gpu");
  if (recipe.dispatch == "static")
    refuse("rl.dispatch", "static needs a fixed set of replicas; use least-loaded");
  if (recipe.migrate_below && recipe.migration_policy() == "consolidate")
    refuse("rl.migrate_below", "rl.sharing decides which replicas a pipeline has; remove this");
  int replicas = 0;
  for (const ReplicaPlan& generator : plan.generators) {
    if (generator.serving.role != ServingRole::both)
      refuse(generator.key + ".role", "pipelines exchange whole replicas; remove this");
    replicas += generator.replicas();
  }
  if (replicas < std::ssize(recipe.pipelines))
    refuse("rl.pipelines",
           fmt::format("each needs a replica, and there are {}; give rl.rollout more GPUs, or a lower tp",
                       replicas));
}

RlJob pipeline_job(RlJob job, const PipelineRecipe& own, int index) {
  RlRecipe& recipe = job.recipe;
  job.model = own.model.value_or(job.model);
  if (index > 0) job.seed = static_cast<int>(hash_with(job.seed, index) >> 33U);
  recipe.steps = own.steps.value_or(recipe.steps);
  recipe.prompts_per_step = own.prompts_per_step.value_or(recipe.prompts_per_step);
  recipe.rollouts_per_prompt = own.rollouts_per_prompt.value_or(recipe.rollouts_per_prompt);
  if (own.mini_batch) recipe.mini_batch = own.mini_batch;
  Task task(recipe);
  task.change(own);
  std::tie(recipe.prompt_tokens, recipe.response_tokens, recipe.agent, recipe.recorded) =
      std::tie(task.prompt_tokens, task.response_tokens, task.agent, task.recorded);
  recipe.idle_offload = {true, true, true};
  if (!recipe.colocated() && !recipe.dispatch) recipe.dispatch = "least-loaded";
  if (recipe.lends_tails() && !recipe.migrate_below) recipe.migrate_below = recipe.sharing.lend_below;
  recipe.pipelines.clear();
  return job;
}

RlPlan plan_of(const RlJob& job, const std::string& name) {
  try {
    return RlPlan(job);
  } catch (const InputError& error) {
    refuse("rl.pipelines." + name, fmt::format("{}: {}", error.place().key, error.problem()));
  }
}

/// A tail keeps its weights, and a cache for its last rollouts.
Bytes kept_on_gpu(const RlPipeline& pipeline) {
  const RlRecipe& recipe = pipeline.job.recipe;
  if (!recipe.lends_tails()) return kSleepingPipeline;
  const ReplicaPlan& generator = pipeline.plan.generators.front();
  const double tokens =
      std::min(static_cast<double>(generator.kv_capacity),
               1.0 * std::max(recipe.sharing.lend_below, *recipe.migrate_below) * longest_sequence(recipe));
  return kSleepingPipeline + pipeline.plan.served.weights(generator.serving) +
         tokens * pipeline.plan.served.kv_per_token(generator.serving);
}

std::optional<std::size_t> producer_of(const PipelineRecipe& own, const std::vector<RlPipeline>& earlier) {
  if (!own.consumes) return std::nullopt;
  const auto found = std::ranges::find(earlier, *own.consumes, &RlPipeline::name);
  if (found == earlier.end())
    refuse(fmt::format("rl.pipelines.{}.consumes", own.name),
           fmt::format("no pipeline before this one is named '{}'; list the producer first", *own.consumes));
  return found - earlier.begin();
}

}  // namespace

std::map<std::string, SandboxesInUse> sandboxes_of(const std::vector<RlPipeline>& pipelines) {
  std::map<std::string, SandboxesInUse> all;
  for (std::size_t run = 0; run < pipelines.size(); ++run) {
    for (const Agent& agent : agents_of(pipelines[run].job.recipe)) {
      if (agent.sandboxes)
        all.try_emplace(agent.key, SandboxesInUse{*agent.sandboxes}).first->second.pipelines.push_back(run);
    }
  }
  return all;
}

std::vector<RlPipeline> plan_pipelines(const RlJob& job) {
  check_sharing(job, RlPlan(job));
  std::vector<RlPipeline> pipelines;
  std::set<std::string> names;
  for (const PipelineRecipe& own : job.recipe.pipelines) {
    const auto index = static_cast<int>(names.size());
    if (!names.insert(own.name).second)
      refuse(fmt::format("rl.pipelines.{}.name", index), "two pipelines have this name; give each its own");
    RlJob alone = pipeline_job(job, own, index);
    const std::optional<std::size_t> producer = producer_of(own, pipelines);
    if (producer)
      alone.recipe.consumed = {mean_response(pipelines[*producer].job.recipe),
                               longest_response(pipelines[*producer].job.recipe)};
    pipelines.push_back({own.name, alone, plan_of(alone, own.name), producer});
  }
  for (const auto& [key, use] : sandboxes_of(pipelines)) {
    if (job.recipe.colocated() && !job.recipe.aborts() && use.settings.count < std::ssize(use.pipelines))
      refuse(key + ".sandboxes.count",
             "pipelines that keep unfinished episodes each need a sandbox of their own; raise this");
  }
  for (RlPipeline& pipeline : pipelines) {
    for (const RlPipeline& other : pipelines) {
      if (&other == &pipeline) continue;
      pipeline.job.others_on_gpu += kept_on_gpu(other);
      for (const RolePlan& role : other.plan.roles) pipeline.job.others_on_host += role.offloaded();
    }
  }
  for (RlPipeline& pipeline : pipelines) pipeline.plan = plan_of(pipeline.job, pipeline.name);
  return pipelines;
}

}  // namespace rehearse
