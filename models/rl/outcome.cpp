#include "models/rl/outcome.hpp"

namespace rehearse {

std::size_t filling_steps(const RlRecipe& recipe, std::size_t count) {
  const auto period = static_cast<std::size_t>(recipe.period());
  return period == 1 || count < 2 * period ? 0 : period + count % period;
}

std::span<const StepRecord> steady_steps(const RlRecipe& recipe, const std::vector<StepRecord>& steps) {
  return std::span(steps).subspan(filling_steps(recipe, steps.size()));
}

StepRecord mean_of(std::span<const StepRecord> steps) {
  const double share = 1 / static_cast<double>(steps.size());
  StepRecord mean;
  for (const StepRecord& step : steps) {
    mean.time += step.time * share;
    mean.trainer_wait += step.trainer_wait * share;
    mean.phases += step.phases * share;
    mean.trained +=
        {step.trained.rollouts * share, step.trained.generated * share, step.trained.correct * share};
    mean.preempted_tokens += step.preempted_tokens * share;
  }
  return mean;
}

Seconds RlOutcome::duration() const {
  return mean_of(steps).time * static_cast<double>(steps.size()) + extrapolated_time;
}

Seconds RlOutcome::mean_step() const {
  return extrapolated_steps > 0 ? duration() / step_count() : mean_of(steps).time;
}

}  // namespace rehearse
