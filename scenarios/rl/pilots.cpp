#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "scenarios/rl/workload.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

/// The job's placement on so many GPUs, of which a split one gives each side half.
Change placed_on(const RlWorkload& work, int gpus) {
  const RlRecipe& recipe = work.job.recipe;
  const int side = recipe.colocated() ? gpus : gpus / 2;
  const int tp = std::gcd(recipe.train.tp, side);
  const Serving& serving = work.plan.generators.front().serving;
  const int rollout_tp = std::gcd(serving.tp, side);
  Change change{{fmt::format("rl.train.tp={}", tp), fmt::format("rl.rollout.tp={}", rollout_tp)}};
  if (recipe.train.cp > 1)
    change.settings.push_back(fmt::format("rl.train.cp={}", std::gcd(recipe.train.cp, side / tp)));
  if (recipe.train.ep > 1)
    change.settings.push_back(fmt::format("rl.train.ep={}", std::gcd(recipe.train.ep, side)));
  if (serving.ep > 1) change.settings.push_back(fmt::format("rl.rollout.ep={}", rollout_tp));
  if (recipe.colocated()) change.settings.push_back(fmt::format("rl.gpus={}", gpus));
  if (!recipe.colocated())
    append(change.settings, {fmt::format("rl.train.gpus={}", side), fmt::format("rl.rollout.gpus={}", side)});
  return change;
}

}  // namespace

// Each GPU keeps its share of the batch. A quarter of that shows the fixed costs.
std::vector<Change> RlWorkload::pilots(const Scenario& scenario, int most_gpus) const {
  const RlRecipe& recipe = job.recipe;
  if (!recipe.pipelines.empty()) return Workload::pilots(scenario, most_gpus);
  Change plain = without(scenario, {"reliability", "rl.validation", "rl.sampled_steps", "rl.mini_batch",
                                    "rl.allocation", "rl.train.pp", "rl.train.dp", "rl.train.stages",
                                    "rl.train.stage_layers", "rl.train.virtual_stages", "rl.train.shard_size",
                                    "rl.rollout.pp", "rl.rollout.attention_dp"});
  plain.settings.push_back(fmt::format("rl.steps={}", 2 * recipe.period() + 1));
  std::vector<Change> all;
  for (const int gpus : pilot_sizes(job.cluster.pool_with(plan.trainer().gpus.first()),
                                    std::min(most_gpus, plan.gpu_count()))) {
    const double prompts = 1.0 * recipe.prompts_per_step * gpus / plan.gpu_count();
    for (const int divisor : {1, 2, 4, 8}) {
      for (const double share : {1.0, 0.25}) {
        Change& change = all.emplace_back(plain);
        append(change.settings, placed_on(*this, gpus).settings);
        append(change.settings,
               {fmt::format("model.layers={}", std::max(2, job.model.layers / divisor)),
                fmt::format("rl.prompts_per_step={}", std::max(2.0, std::ceil(share * prompts)))});
      }
    }
  }
  return all;
}

}  // namespace rehearse
