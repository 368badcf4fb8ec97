#include "models/rl/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "models/training/listed_layout.hpp"

namespace rehearse {
namespace {

void add_side_claims(const RlRecipe& recipe, std::vector<GpuClaim>& claims) {
  const auto add = [&claims](const char* key, const std::optional<RoleRecipe>& role) {
    if (role && (role->pool || role->gpus || role->first_gpu))
      claims.push_back({key, {role->pool, role->gpus, role->first_gpu}, true});
  };
  add("rl.reference", recipe.reference);
  add("rl.critic", recipe.critic);
  add("rl.reward_model", recipe.reward_model);
  if (recipe.agent && recipe.agent->gpu_environment) {
    const GpuEnvironment& environment = *recipe.agent->gpu_environment;
    claims.push_back({"rl.agent.gpu_environment", {environment.pool, environment.gpus, {}}, true});
  }
}

GpuClaim colocated_claim(const RlRecipe& recipe) {
  const Serving& rollout = recipe.rollout.front();
  const RoleRecipe& train = recipe.train;
  if (recipe.rollout.size() > 1)
    refuse("rl.rollout",
           "a list of replicas needs GPUs of their own; use placement: disaggregated, or one block");
  if (train.gpus || rollout.gpus || train.first_gpu || rollout.first_gpu) {
    refuse(train.gpus || train.first_gpu ? "rl.train.gpus" : "rl.rollout.gpus",
           "colocated roles share all their GPUs; remove gpus and first_gpu from rl.train and rl.rollout "
           "(rl.gpus limits both), or use placement: disaggregated");
  }
  if (train.pool && rollout.pool && train.pool != rollout.pool)
    refuse("rl.rollout.pool",
           "colocated roles share a pool; name the trainer's, or use placement: disaggregated");
  return {"rl", {train.pool ? train.pool : rollout.pool, recipe.gpus, {}}};
}

std::vector<GpuClaim> claims_of(const RlRecipe& recipe) {
  std::vector<GpuClaim> claims;
  if (recipe.colocated()) {
    claims.push_back(colocated_claim(recipe));
  } else {
    if (recipe.gpus)
      refuse("rl.gpus", "is for colocated roles; give rl.train.gpus and rl.rollout.gpus instead");
    claims.push_back({"rl.train", {recipe.train.pool, recipe.train.gpus, recipe.train.first_gpu}});
    for (std::size_t index = 0; index < recipe.rollout.size(); ++index) {
      const Serving& serving = recipe.rollout[index];
      claims.push_back({key_of_rollout(recipe, index), {serving.pool, serving.gpus, serving.first_gpu}});
    }
  }
  add_side_claims(recipe, claims);
  return claims;
}

/// A trainer's stages say which GPUs it has.
GpuRanges gpus_of_stages(const RlJob& job) {
  return ranges_of(as_role("rl.train", false, [&] {
    return listed_layout({job.model, job.cluster, job.recipe.train}).gpus;
  }));
}

}  // namespace

std::string key_of_rollout(const RlRecipe& recipe, std::size_t index) {
  if (recipe.rollout.size() == 1) return "rl.rollout";
  return "rl.rollout." + recipe.rollout[index].name.value_or(std::to_string(index));
}

std::vector<GpuRange> gpus_of_rollout(const RlJob& job, const RoleGpus& taken, std::size_t index) {
  const RlRecipe& recipe = job.recipe;
  const Serving& serving = recipe.rollout[index];
  const std::string key = key_of_rollout(recipe, index);
  if (recipe.colocated() || recipe.rollout.size() > 1 || serving.gpus || serving.first_gpu)
    return taken.at(key).parts;
  RoleGpus others = taken;
  others.erase(key);
  return gaps_in(select_gpus(job.cluster, {.pool = serving.pool}, key), others);
}

RoleGpus place_roles(const RlJob& job) {
  RoleGpus taken;
  std::vector<GpuClaim> claims = claims_of(job.recipe);
  if (!job.recipe.train.stages.empty()) {
    const std::string key = job.recipe.colocated() ? "rl" : "rl.train";
    taken[key] = gpus_of_stages(job);
    std::erase_if(claims, [&key](const GpuClaim& claim) { return claim.key == key; });
  }
  taken = grant_claims(job.cluster, std::move(claims), std::move(taken));
  if (const auto shared = taken.extract("rl")) taken["rl.train"] = taken["rl.rollout"] = shared.mapped();
  return taken;
}

}  // namespace rehearse
