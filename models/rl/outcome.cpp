#include "models/rl/outcome.hpp"

#include <cmath>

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

// Steps within a period depend on each other, so whole periods are compared. Differences between neighbours
// leave out a slow trend, such as growing responses.
std::optional<double> chance_in_mean(const RlRecipe& recipe, const std::vector<StepRecord>& steps) {
  const std::span<const StepRecord> steady = steady_steps(recipe, steps);
  const auto period = static_cast<std::size_t>(recipe.period());
  const std::size_t periods = steady.size() / period;
  if (periods < 2) return std::nullopt;
  const Seconds step = mean_of(steady).time;
  const auto time_of = [&](std::size_t index) {
    const StepRecord mean = mean_of(steady.subspan(index * period, period));
    return (mean.time - mean.phases[Phase::validation]) / step;
  };
  double squares = 0;
  for (std::size_t index = 1; index < periods; ++index)
    squares += std::pow(time_of(index) - time_of(index - 1), 2);
  return std::sqrt(squares / 2 / static_cast<double>(periods * (periods - 1)));
}

Seconds RlOutcome::duration() const {
  return mean_of(steps).time * static_cast<double>(steps.size()) + extrapolated_time;
}

Seconds RlOutcome::mean_step() const {
  return extrapolated_steps > 0 ? duration() / step_count() : mean_of(steps).time;
}

}  // namespace rehearse
