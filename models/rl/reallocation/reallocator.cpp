#include "models/rl/reallocation/reallocator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/rl/estimate.hpp"
#include "models/rl/reallocation/resharding.hpp"

namespace rehearse {

Reallocator::Reallocator(const RlContext& context, Splits& splits, Rollouts& rollouts,
                         const SampleQueue& queue, std::function<void()> replicas_joined)
    : context_(context),
      recipe_(context.job.recipe),
      splits_(splits),
      fleet_(rollouts.fleet),
      queue_(queue),
      policy_(recipe_.reallocation, context.job.cluster),
      mover_(context, rollouts, std::move(replicas_joined)),
      plan_(&context.plan),
      generators_(splits.first_generators()),
      target_(generators_) {}

void Reallocator::record(StepRecord& step) {
  Seconds generating;
  for (const GpuSeconds& uses : context_.ledger.gpu_seconds()) generating += uses[Use::rollout];
  step.generators = generators_;
  step.moving = std::exchange(moving_in_step_, Seconds());
  const Seconds syncing = recipe_.syncs_in_background() ? Seconds() : step.phases[Phase::weight_sync];
  history_.push_back(
      {.time = step.time,
       .training = std::max(
           Seconds(), step.time - step.trainer_wait - step.moving - syncing - step.phases[Phase::validation]),
       .waiting = step.trainer_wait,
       .moving = step.moving,
       .generators = generators_,
       .response_tokens = step.trained.generated / std::max(1.0, step.trained.rollouts),
       .generators_busy = std::min(
           1.0, (generating - std::exchange(generating_before_, generating)) / (step.time * generators_)),
       .ready_groups = queue_.ready()});
}

int Reallocator::absent_gpus() const {
  int absent = 0;
  for (int replica = 0; replica < fleet_.replicas_with_prefillers(); ++replica) {
    const GpuRange gpus = fleet_.gpus_of(replica);
    absent += fleet_.down_until(replica) && !plan_->trainer().gpus.overlaps(gpus) ? gpus.count : 0;
  }
  return absent;
}

std::optional<SplitEstimate> Reallocator::estimate(int generators, double response_tokens) {
  const RlPlan* plan = splits_.find(generators);
  if (plan == nullptr) return std::nullopt;
  RlEstimate work = estimate_work(context_.job, *plan, context_.topology, std::max(1.0, response_tokens));
  work.generation *= 1.0 * generators / std::max(1, generators - absent_gpus());
  const Seconds move =
      plan == plan_ || recipe_.moves.are_free
          ? Seconds()
          : recipe_.moves.trainer_restart + estimate_resharding(resharding(*plan_, *plan), context_.topology);
  return SplitEstimate{work.step(recipe_), work.training, work.generation, move};
}

void Reallocator::consult() {
  const std::vector<int>& foreseen = recipe_.moves.foreseen;
  const auto step = static_cast<int>(history_.size());
  const auto [generators, lends] =
      policy_.decide({context_.engine.now(), step, recipe_.steps, recipe_.period(),
                      recipe_.mode != RlMode::sync && recipe_.batches_ahead() > 0, recipe_.prompts_per_step,
                      generators_, plan_->trainer().gpus.count(), absent_gpus(), splits_.options(), history_,
                      [this](int count, double tokens) { return estimate(count, tokens); },
                      step < std::ssize(foreseen) ? std::optional(foreseen[step]) : std::nullopt});
  if (lends.value_or(false) && !recipe_.trainers_generate)
    policy_.choice.refuse(context_.engine.now(),
                          "no engines sleep on the trainer's GPUs; set rl.trainers_generate");
  lends_ = lends;
  target_ = generators.value_or(generators_);
  try {
    splits_.with(target_);
  } catch (const InputError& error) {
    policy_.choice.refuse(context_.engine.now(),
                          fmt::format("{} GPUs cannot generate: {}. Valid numbers include {}", target_,
                                      error.what(), fmt::join(splits_.options(), ", ")));
  }
}

Action Reallocator::timed(Action action) {
  return [this, action = std::move(action)](Engine::Callback done) {
    action([this, began = context_.engine.now(), done = std::move(done)] {
      moving_in_step_ += context_.engine.now() - began;
      done();
    });
  };
}

// A move that has to wait, for replicas to drain or to come back, is tried again before each step.
Action Reallocator::before_step() {
  const bool is_asked = history_.empty() ? !recipe_.moves.foreseen.empty() : !mover_.engines_are_starting();
  if (is_asked && !draining_) consult();
  const RlPlan& to = splits_.with(target_);
  if (&to == plan_ || !mover_.can_move_to(to)) return in_order({});
  draining_ =
      recipe_.moves.rollouts == LeavingRollouts::drain && !recipe_.moves.are_free && !mover_.drain_for(to);
  if (draining_) return in_order({});
  ++counts_.moves;
  counts_.widest_trainer =
      std::ranges::max({counts_.widest_trainer, to.trainer().gpus.parts.front()}, {}, &GpuRange::count);
  if (!recipe_.moves.are_free) counts_.resharded += size_of(resharding(*plan_, to));
  generators_ = target_;
  return timed(mover_.move(*std::exchange(plan_, &to), to));
}

// Without lending, a step lasts as long as the slower side. With it, the trainer's GPUs take their share of
// generation, but lose the switches, and no longer train while the batch fills.
bool Reallocator::lending_pays() {
  const std::span<const StepSeen> steps =
      std::span(history_).last(std::min<std::size_t>(history_.size(), recipe_.period()));
  double tokens = steps.empty() ? mean_response(recipe_) : 0;
  Seconds training;
  for (const StepSeen& step : steps) {
    tokens += step.response_tokens / static_cast<double>(steps.size());
    training += step.training / static_cast<double>(steps.size());
  }
  const SplitEstimate work = estimate(generators_, tokens).value();
  return work.generation - (steps.empty() ? work.training : training) > 3 * mover_.estimate_lending(*plan_);
}

Action Reallocator::lend_if_idle(const TrainingSide& side) {
  lent_ = recipe_.trainers_generate && !queue_.step_is_full() && !draining_ &&
          (lends_ ? *lends_ : lending_pays());
  counts_.loans += lent_ ? 1 : 0;
  return lent_ ? timed(mover_.lend(side)) : in_order({});
}

Action Reallocator::take_back(const TrainingSide& side) {
  lent_ = false;
  return timed(mover_.take_back(side));
}

}  // namespace rehearse
