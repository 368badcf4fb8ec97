#include "models/rl/recipe.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {

bool RlRecipe::colocated() const {
  if (placement) return placement == Placement::colocated;
  const Serving& first = rollout.front();
  return mode == RlMode::sync && rollout.size() == 1 && !train.gpus && !first.gpus && !train.first_gpu &&
         !first.first_gpu && train.pool == first.pool;
}

std::optional<int> RlRecipe::staleness_bound() const {
  if (aborts()) return std::nullopt;
  if (mode == RlMode::one_step_off) return 1;
  return mode == RlMode::async && !lookahead ? staleness.value_or(1) : staleness;
}

double RlRecipe::batches_ahead() const {
  if (mode == RlMode::async) return lookahead.value_or(staleness.value_or(1));
  return mode == RlMode::sync ? oversample - 1 : 1;
}

int RlRecipe::period() const { return aborts() ? 1 : 1 + static_cast<int>(std::ceil(batches_ahead())); }

bool RlRecipe::steps_are_alike() const {
  const PolicyChoice& policy = budget.policy;
  const bool forgets = policy == "uniform" || policy == "dapo" || policy == "cppo";
  const bool changes = moves_gpus() || sync != "every-step" || migration_policy().is_users();
  return forgets && !changes && !learning.on && !budget.gpu_hours && pipelines.empty();
}

int RlRecipe::simulated_steps() const {
  if (!sampled_steps || !steps_are_alike()) return steps;
  return std::min(steps, std::max(*sampled_steps, 2 * period()));
}

// They differ in their losses, which cost the same. What costs time is the models that they need.
const std::vector<Algorithm>& algorithms() {
  static const std::vector<Algorithm> all{
      {.name = "grpo", .reference = true},
      {.name = "ppo", .critic = true, .reference = true, .compares_within_group = false},
      {.name = "rloo", .reference = true},
      {.name = "reinforce++", .reference = true, .compares_within_group = false},
      {.name = "dapo"},
      {.name = "dr-grpo"},
      {.name = "gpg"},
      {.name = "gspo"},
      {.name = "cispo"},
  };
  return all;
}

const Algorithm& algorithm_of(const RlRecipe& recipe) {
  return *std::ranges::find(algorithms(), recipe.algorithm, &Algorithm::name);
}

}  // namespace rehearse
