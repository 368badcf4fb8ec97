#include "models/rl/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

#include "models/rl/prompts.hpp"
#include "models/rl/recipe_checks.hpp"
#include "models/rl/relays.hpp"
#include "models/training/allocator.hpp"
#include "platforms/cluster_checks.hpp"
#include "sim/append.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

std::vector<ReplicaPlan> generators_of(const RlJob& job, const RoleGpus& gpus) {
  std::vector<ReplicaPlan> generators;
  for (std::size_t index = 0; index < job.recipe.rollout.size(); ++index) {
    const std::string key = key_of_rollout(job.recipe, index);
    std::vector<GpuRange> parts;
    for (const GpuRange& range : gpus_of_rollout(job, gpus, index))
      append(parts, split_by_pool(job.cluster, range));
    for (const GpuRange& part : parts) {
      const auto earlier = std::ranges::find_if(
          generators, [&part](const ReplicaPlan& each) { return each.gpus.overlaps(part); });
      if (earlier != generators.end())
        refuse(key + ".first_gpu",
               fmt::format("{} has some of these GPUs; replicas cannot share", earlier->key));
      generators.push_back({key, job.recipe.rollout[index].on(job.cluster.pool_with(part.first).gpu), part});
      check(generators.back(), job.model, job.cluster);
    }
  }
  check_roles(generators);
  return generators;
}

std::vector<GpuSet> sets_of(const Cluster& cluster, const RlPlan& plan) {
  std::vector<std::pair<std::string, GpuRange>> users;
  users.reserve(plan.generators.size() + plan.roles.size() + 1);
  for (const ReplicaPlan& generator : plan.generators)
    users.emplace_back(generator.key.substr(3), generator.gpus);
  for (const RolePlan& role : plan.roles) {
    for (const GpuRange part : role.gpus.parts) users.emplace_back(name_of(role.kind), part);
  }
  if (plan.environment) users.emplace_back("gpu_environment", *plan.environment);
  std::set<int> cuts;
  for (const auto& [name, range] : users) cuts.insert({range.first, range.end()});
  for (int pool = 0; pool < std::ssize(cluster.pools); ++pool) cuts.insert(cluster.first_gpu(pool));

  std::vector<GpuSet> sets;
  for (auto cut = cuts.begin(); std::next(cut) != cuts.end(); ++cut) {
    GpuSet set{.gpus = {*cut, *std::next(cut) - *cut}, .pool = cluster.pool_of(*cut)};
    const auto is_here = [&set](const auto& user) { return user.gpus.overlaps(set.gpus); };
    for (const auto& [name, range] : users) {
      if (range.overlaps(set.gpus)) set.roles.push_back(name);
    }
    set.generates = std::ranges::any_of(plan.generators, is_here);
    set.trains = std::ranges::any_of(plan.roles, is_here);
    if (!set.roles.empty()) sets.push_back(std::move(set));
  }
  return sets;
}

[[noreturn]] void refuse_small_cache(const RlJob& job, const ReplicaPlan& plan, Bytes fixed, Bytes longest,
                                     Bytes free) {
  const Bytes memory = job.cluster.pool_with(plan.gpus.first).gpu.memory;
  const double enough = std::ceil(100 * ((fixed + longest) / memory)) / 100;
  if (plan.serving.kv_cache_tokens || (plan.serving.kv_free_share && !plan.serving.gpu_mem_util)) {
    refuse(plan.key + (plan.serving.kv_cache_tokens ? ".kv_cache_tokens" : ".kv_free_share"),
           fmt::format(
               "this leaves a KV cache of {}, and one longest sequence takes {}; raise this or {}.tp, or "
               "cut responses with rl.response_tokens.truncate_at",
               readable(plan.budget - fixed), readable(longest), plan.key));
  }
  refuse(plan.key + ".gpu_mem_util",
         fmt::format(
             "the engine gets {} of each GPU, and its weights and workspace take {}, so the KV cache cannot "
             "hold one longest sequence ({} tokens, {}); {}raise {}.tp, or cut responses with "
             "rl.response_tokens.truncate_at",
             readable(plan.budget), readable(fixed), readable(1.0 * longest_sequence(job.recipe)),
             readable(longest),
             enough * memory <= free ? fmt::format("set this to at least {:g}, ", enough) : "", plan.key),
         InputError::Cause::too_little_memory);
}

// Weights that no setting could make room for are no mistake of the input: the run does not fit, and gets a
// nominal cache so that it still has a time.
void size_cache(const RlJob& job, const RlPlan& plan, std::span<const GpuSet> sets, ReplicaPlan& generator) {
  const Serving& serving = generator.serving;
  const Bytes memory = job.cluster.pool_with(generator.gpus.first).gpu.memory;
  Bytes free = memory;
  Bytes resident;
  for (const GpuSet& set : sets) {
    if (!set.trains || !set.gpus.overlaps(generator.gpus)) continue;
    resident = std::max(resident, plan.resident_on(set));
    free = memory -
           Allocator(plan.trainer().job, plan.trainer().plan.layout.at(0))
               .verdict(resident, Bytes(), memory)
               .high() -
           kGiB / 1024;
  }
  const Bytes fixed = fixed_memory(plan.served, serving, job.constants);
  const Bytes longest =
      plan.served.kv_per_token(serving) * (longest_sequence(job.recipe) + serving.draft_tokens());
  generator.budget =
      given_budget(plan.served, serving, fixed, memory, resident)
          .value_or(std::min(free, std::max(kDefaultMemoryShare * memory, fixed + 1.001 * longest)));
  if (fixed > free)
    generator.budget = std::max(generator.budget, fixed + std::max(1.001 * longest, 0.1 * memory));
  if (generator.budget < fixed + longest) refuse_small_cache(job, generator, fixed, longest, free);
  generator.kv_capacity = kv_capacity_in(generator.budget - fixed, plan.served, serving);
}

void check_turns(const RlRecipe& recipe) {
  const char* remedy =
      recipe.colocated() ? "use placement: disaggregated" : "give generation GPUs of its own";
  if (recipe.mode != RlMode::sync) {
    refuse("rl.mode", fmt::format("{} generates during training, but here they share GPUs; {}, or mode: sync",
                                  name_of(recipe.mode), remedy));
  }
  if (recipe.trains_on() != TrainOn::batch)
    refuse("rl.train_on",
           fmt::format("training cannot start while generation has its GPUs; {}, or batch", remedy));
}

/// A pass costs far more to simulate than a rollout does.
void check_passes(const RlRecipe& recipe, const RolePlan& role) {
  constexpr double kMostPasses = 2e7;
  const Recipe& passes = role.job.recipe;
  const double length =
      mean_prompt(recipe) + std::max(mean_response(recipe), recipe.response_tokens.final_mean.value_or(0));
  const double per_pass = role.recipe.micro_batch_sequences ? passes.micro_batch : passes.seq_len / length;
  const double repeats = role.recipe.kind == RewardKind::process ? role.recipe.scored_steps : 1;
  const double sequences = repeats * recipe.mini_batch_prompts() * recipe.rollouts_per_prompt;
  const double rounds = std::ceil(sequences / per_pass / role.plan.layout.replicas);
  const double in_step = 2.0 * recipe.epochs * rounds * static_cast<double>(role.plan.layout.parts.size()) *
                         recipe.prompts_per_step / recipe.mini_batch_prompts();
  check_step_size(in_step, "rl.prompts_per_step", "lower it, or make micro-batches larger");
  const double in_run = in_step * recipe.simulated_steps();
  if (in_run <= kMostPasses) return;
  refuse("rl.steps", fmt::format("the run has {} passes to simulate, and the limit is {}; lower this",
                                 readable(std::round(in_run)), readable(kMostPasses)));
}

}  // namespace

RlPlan::RlPlan(const RlJob& job) : of_other_pipelines(job.others_on_gpu) {
  const RlRecipe& recipe = job.recipe;
  check(job.model);
  check(recipe);
  if (recipe.colocated()) check_turns(recipe);
  const RoleGpus gpus = place_roles(job);
  served = {job.model, recipe.train.lora_rank, mean_prompt(recipe) + mean_response(recipe)};
  generators = generators_of(job, gpus);
  roles = plan_roles(job, gpus);
  if (const auto found = gpus.find("rl.agent.gpu_environment"); found != gpus.end())
    environment = found->second.parts.front();
  sets = sets_of(job.cluster, *this);
  if (takes_turns()) check_turns(recipe);

  check_connected(job.cluster, gpus_in_use());
  relay_hops(job, *this);
  for (ReplicaPlan& generator : generators) size_cache(job, *this, sets, generator);
  for (const RolePlan& role : roles) check_passes(recipe, role);
}

RlPlan::RlPlan(const RlJob& job, const RlPlan& first, GpuRange trainer, std::vector<ReplicaPlan> replicas)
    : generators(std::move(replicas)),
      environment(first.environment),
      served(first.served),
      of_other_pipelines(first.of_other_pipelines) {
  RoleGpus gpus = place_roles(job);
  gpus["rl.train"] = {{trainer}};
  roles = plan_roles(job, gpus);
  sets = sets_of(job.cluster, *this);
}

ReplicaPlan RlPlan::replicas_on(const RlJob& job, const ReplicaPlan& like, GpuRange gpus) const {
  ReplicaPlan replicas{like.key, like.serving.on(job.cluster.pool_with(gpus.first).gpu), gpus};
  check(replicas, job.model, job.cluster);
  size_cache(job, *this, {}, replicas);
  return replicas;
}

std::vector<int> RlPlan::gpus_in_use() const {
  std::vector<int> gpus;
  for (const GpuSet& set : sets) append(gpus, set.gpus.numbers());
  return gpus;
}

int RlPlan::gpu_count() const {
  return std::accumulate(sets.begin(), sets.end(), 0,
                         [](int sum, const GpuSet& set) { return sum + set.gpus.count; });
}

bool RlPlan::takes_turns() const {
  return std::ranges::any_of(sets, [](const GpuSet& set) { return set.generates && set.trains; });
}

Bytes RlPlan::resident_on(const GpuSet& set, const RolePlan* running) const {
  Bytes resident = of_other_pipelines;
  for (const RolePlan& role : roles) {
    if (&role != running && role.gpus.overlaps(set.gpus)) resident += role.resident();
  }
  return resident;
}

}  // namespace rehearse
