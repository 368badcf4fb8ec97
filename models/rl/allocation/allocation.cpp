#include "models/rl/allocation/allocation.hpp"

#include <algorithm>

#include "models/rl/placement.hpp"

namespace rehearse {

void RoleSplit::apply_to(RlRecipe& recipe) const {
  const auto place = [](const GpuRequest& request, auto& role) {
    role.pool = request.pool;
    role.gpus = request.gpus;
    role.first_gpu = request.first_gpu;
  };
  recipe.placement = Placement::disaggregated;
  place(train, recipe.train);
  place(rollout, recipe.rollout.front());
  if (!recipe.dispatch && dispatch) recipe.dispatch = *dispatch;
}

std::vector<RlAllocationPolicy> built_in_policies(std::type_identity<RlAllocationPolicy> /*kind*/) {
  return {
      {"even", "The first half of the GPUs train, and the others generate.", split_in_halves},
      {"fastest-pool", "The same on only the pool with the fastest GPUs.", split_fastest_pool},
      {"proportional", "The pool and the number of GPUs that train are those that balance both sides.",
       split_by_strength},
  };
}

void allocate(RlJob& job) {
  const RlRecipe& recipe = job.recipe;
  const auto is_placed = [](const auto& role) { return role.pool || role.gpus || role.first_gpu; };
  if (recipe.placement == Placement::colocated || recipe.gpus)
    refuse("rl.allocation",
           "gives the trainer GPUs of its own; use placement: disaggregated without rl.gpus, or remove this");
  if (recipe.rollout.size() > 1 || !recipe.train.stages.empty() || is_placed(recipe.train) ||
      is_placed(recipe.rollout.front()))
    refuse("rl.allocation",
           "decides pool, gpus, first_gpu and stages of rl.train and of a single rl.rollout; remove those, "
           "or this");
  const ActivePolicy<RlAllocationPolicy> policy(recipe.allocation.value(), job.cluster);
  policy.decide(job).apply_to(job.recipe);
  try {
    if (policy.choice.is_users()) place_roles(job);
  } catch (const InputError& error) {
    policy.choice.refuse(Seconds(), error.what());
  }
}

}  // namespace rehearse
