#include "models/rl/reward_workers.hpp"

#include <algorithm>

#include "models/rl/prompts.hpp"

namespace rehearse {

RewardWorkers::RewardWorkers(const RlContext& context)
    : engine_(context.engine),
      workers_(context.job.recipe.reward.workers),
      seconds_(distribution_of(
          context.job.recipe.reward.time.value_or(Spread<Seconds>{context.loop().reward_ms * kMillisecond}))),
      random_(context.job.seed, "reward time"),
      busy_until_(*context.neighbours.scoring) {}

Seconds RewardWorkers::score() {
  Seconds start = engine_.now();
  if (busy_until_.size() == workers_) start = std::max(start, busy_until_.extract(busy_until_.begin()).key());
  const Seconds end = start + Seconds(seconds_.draw(random_));
  busy_until_.emplace(end, this);
  return end;
}

}  // namespace rehearse
