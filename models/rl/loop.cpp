#include "models/rl/loop.hpp"

#include <fmt/format.h>

#include <utility>

namespace rehearse {

RlLoop::RlLoop(ClusterState& cluster, const RlJob& job, const RlPlan& plan, Folding folding,
               bool with_timeline, Neighbours neighbours)
    : interference(cluster.engine),
      recipe_(job.recipe),
      neighbours_(std::move(neighbours)),
      topology_(job.cluster),
      ledger_(cluster.engine, plan.sets, with_timeline),
      transfers_(cluster, topology_, job.constants),
      context_{cluster.engine, job, plan, topology_, cluster, transfers_, neighbours_, ledger_, interference},
      queue_(recipe_),
      prompts_(recipe_, job.seed),
      sampler_(context_, prompts_, queue_, [this] { top_up(); }),
      splits_(recipe_.moves_gpus() ? std::make_optional<Splits>(job, plan) : std::nullopt),
      rollouts_(context_, splits_ ? splits_->replicas() : plan.generators, prompts_,
                {.scored =
                     [this](ScoredGroup group) {
                       sampler_.scored(std::move(group));
                       top_up();
                       advance();
                     },
                 .rollout_ended = [this] { top_up(); },
                 .aborted =
                     [this](const Stamp& stamp) {
                       sampler_.aborted(stamp);
                       top_up();
                       advance();
                     }}),
      migrator_(context_, rollouts_, queue_),
      folding_(folding),
      side_(&sides_.emplace_back(context_, plan, rollouts_.reward_workers, folding)),
      sync_policy_(recipe_.sync, job.cluster),
      half_switch_(ledger_.during(
          Phase::switching,
          delay(cluster.engine,
                context_.on_host(Seconds(plan.takes_turns() ? context_.loop().switch_s / 2 : 0))))) {
  if (splits_) reallocator_.emplace(context_, *splits_, rollouts_, queue_, [this] { top_up(); });
  if (neighbours_.inputs)
    neighbours_.inputs->supply_grew = [this] {
      context_.engine.after(Seconds(), [this] { hear_of_inputs(); });
    };
}

// A colocated run keeps its turn until it has generated, so it must not wait for its producer in that time.
Action RlLoop::turn_for_step(std::size_t step) {
  if (!neighbours_.inputs || !recipe_.colocated()) return neighbours_.take_turn;
  const Action await_inputs = [this, step](Engine::Callback done) {
    neighbours_.give_up_turn();
    awaited_inputs_ = std::min<long>(static_cast<long>(step) + 1, recipe_.steps) * recipe_.prompts_per_step;
    on_inputs_ = std::move(done);
    hear_of_inputs();
  };
  return in_order({await_inputs, neighbours_.take_turn});
}

void RlLoop::hear_of_inputs() {
  if (!recipe_.colocated()) top_up();
  if (on_inputs_ && neighbours_.inputs->supplied() >= awaited_inputs_) std::exchange(on_inputs_, nullptr)();
}

void RlLoop::start(Engine::Callback step_ended, Engine::Callback done) {
  step_ended_ = std::move(step_ended);
  done_ = std::move(done);
  step_start_ = context_.engine.now();
  outcome_.first_pass_rate = sampler_.mean_pass_rate();
  if (recipe_.is_sampled()) sample_.filled = tally();
  turn_for_step(0)([this] { begin_step(); });
}

void RlLoop::top_up() {
  if (ended_) return;
  rollouts_.top_up(sampler_);
  migrator_.consult();
  neighbours_.changed();
}

void RlLoop::begin_step() {
  step_ = {.preempted_tokens = -rollouts_.fleet.counts().preempted};
  prompts_.set_step(static_cast<int>(outcome_.steps.size()));
  const Action move = reallocator_ ? reallocator_->before_step() : in_order({});
  if (std::exchange(halted_for_sync_, false)) rollouts_.resume();
  generating_ = true;
  // A move that costs nothing is over before any rollout starts.
  if (!recipe_.moves.are_free) top_up();
  move([this] { ready_trainer(); });
}

void RlLoop::ready_trainer() {
  if (!reallocator_) return await_samples();
  const RlPlan& plan = reallocator_->plan();
  const auto known =
      std::ranges::find(sides_, &plan, [](const TrainingSide& each) { return &each.context.plan; });
  side_ = known != sides_.end() ? &*known
                                : &sides_.emplace_back(context_, plan, rollouts_.reward_workers, folding_);
  top_up();
  reallocator_->lend_if_idle (*side_)([this] { await_samples(); });
}

void RlLoop::await_samples() {
  trainer_waits_ = true;
  advance();
}

void RlLoop::advance() {
  if (!trainer_waits_) return;
  if (reallocator_ && reallocator_->is_lent()) {
    trainer_waits_ = !queue_.step_is_full();
    ledger_.set_trainer_waits(trainer_waits_);
    if (!trainer_waits_) reallocator_->take_back (*side_)([this] { await_samples(); });
    return;
  }
  const int groups = side_->trainer.groups_wanted(static_cast<int>(queue_.chosen().size()));
  if (recipe_.mode == RlMode::sync && queue_.step_is_full() && generating_) return stop_generation();
  trainer_waits_ = groups == 0;
  ledger_.set_trainer_waits(trainer_waits_);
  if (groups > 0) train(groups);
}

void RlLoop::stop_generation() {
  generating_ = false;
  trainer_waits_ = false;
  const Action abort = instant([this] {
    ledger_.set_trainer_waits(false);
    if (!recipe_.aborts()) return;
    rollouts_.abort();
    queue_.drop_rest();
  });
  in_order({rollouts_.halt(), abort, half_switch_, turn_for_step(outcome_.steps.size() + 1)})(
      [this] { await_samples(); });
}

void RlLoop::train(int groups) {
  std::vector<ScoredGroup> taken = queue_.take(groups);
  sampler_.prepare(taken);
  for (const ScoredGroup& group : taken) {
    step_.trained += sums_of(group.rollouts);
    for (const ScoredRollout& rollout : group.rollouts) ++outcome_.staleness[queue_.step() - rollout.version];
  }
  side_->trainer.train(taken)([this] { side_->trainer.step_is_complete() ? end_update() : await_samples(); });
}

Action RlLoop::on_trainer(Action sync) {
  return neighbours_.locks->holding(side_->context.plan.trainer().gpus,
                                    ledger_.during(Phase::weight_sync, std::move(sync)));
}

bool RlLoop::validates_now() const {
  return recipe_.validation && !recipe_.is_sampled() &&
         (outcome_.steps.size() + 1) % recipe_.validation->every == 0;
}

// Weights that lag further would let too few groups start to fill the next step.
void RlLoop::end_update() {
  const int trained = queue_.step() + 1;
  const int lag = trained - published_;
  const bool must =
      lag > std::min<double>(recipe_.batches_ahead(), recipe_.staleness_bound().value_or(lag)) ||
      recipe_.mode == RlMode::sync || validates_now() || trained == recipe_.steps;
  const Seconds now = context_.engine.now();
  if (sync_policy_.decide({now, trained, lag, must, queue_.ready(), rollouts_.fleet.load(), last_sync_})) {
    return recipe_.syncs_in_background() ? publish_weights() : sync_weights();
  }
  if (must)
    sync_policy_.choice.refuse(now,
                               "it leaves out a sync that the run needs; answer true where must is true");
  ++outcome_.skipped_syncs;
  end_step();
}

void RlLoop::sync_weights() {
  std::vector<Action> actions;
  if (generating_) {
    actions = {instant([this] { ledger_.set_trainer_waits(true); }),
               recipe_.partial_rollout ? rollouts_.halt() : rollouts_.drain(),
               instant([this] { ledger_.set_trainer_waits(false); })};
  }
  actions.insert(
      actions.end(),
      {on_trainer(in_order({side_->sync.gather, side_->sync.send, side_->sync.load, side_->sync.put_away})),
       half_switch_});
  if (!recipe_.in_flight_updates || context_.plan.takes_turns())
    actions.push_back(instant([this] { rollouts_.fleet.drop_caches(); }));
  actions.push_back(
      instant([this, began = context_.engine.now()] { last_sync_ = context_.engine.now() - began; }));
  if (validates_now()) actions.push_back(rollouts_.validate());
  in_order(std::move(actions))([this] {
    halted_for_sync_ = true;
    queue_.set_version(published_ = queue_.step() + 1);
    end_step();
  });
}

void RlLoop::publish_weights() {
  on_trainer(in_order({side_->sync.gather, side_->sync.put_away}))([this, began = context_.engine.now()] {
    last_sync_ = context_.engine.now() - began;
    published_ = queue_.step() + 1;
    end_step();
    deliver_weights();
  });
}

// One version travels at a time, and then the newest. Generation stops only to load it.
void RlLoop::deliver_weights() {
  if (ended_ || delivering_ > delivered_ || delivered_ == published_) return;
  delivering_ = published_;
  ledger_.during(Phase::weight_sync,
                 in_order({side_->sync.send, recipe_.partial_rollout ? rollouts_.halt() : rollouts_.drain(),
                           side_->sync.load}))([this] {
    if (ended_) return;
    if (!recipe_.in_flight_updates) rollouts_.fleet.drop_caches();
    queue_.set_version(delivered_ = delivering_);
    rollouts_.resume();
    top_up();
    deliver_weights();
  });
}

bool RlLoop::is_over() const {
  const std::optional<double> budget = recipe_.budget.gpu_hours;
  return std::ssize(outcome_.steps) == recipe_.simulated_steps() ||
         (budget && elapsed_ / kHour * context_.plan.gpu_count() >= *budget);
}

void RlLoop::end_step() {
  step_.time = context_.engine.now() - std::exchange(step_start_, context_.engine.now());
  elapsed_ += step_.time;
  step_.pass_rate = sampler_.mean_pass_rate();
  step_.phases = ledger_.take_phases();
  step_.trainer_wait = ledger_.take_trainer_wait();
  step_.preempted_tokens += rollouts_.fleet.counts().preempted;
  if (reallocator_) reallocator_->record(step_);
  outcome_.steps.push_back(step_);
  outcome_.trained += step_.trained;
  step_ended_();
  if (is_over()) return recipe_.is_sampled() ? end_sample() : finish();
  if (recipe_.is_sampled() && outcome_.steps.size() == filling_steps(recipe_, recipe_.simulated_steps()))
    sample_.filled = tally();
  queue_.next_step();
  side_->trainer.next_step();
  begin_step();
}

void RlLoop::end_sample() {
  sample_.sampled = tally();
  (validation_count(recipe_) > 0 ? rollouts_.validate() : in_order({}))([this] {
    sample_.validation = {.time = context_.engine.now() - step_start_, .phases = ledger_.take_phases()};
    sample_.validated = tally();
    finish();
  });
}

/// Brings the outcome's totals up to date.
const RlOutcome& RlLoop::tally() {
  outcome_.gpu_seconds = ledger_.gpu_seconds();
  outcome_.generation = rollouts_.fleet.counts();
  outcome_.rollouts = rollouts_.counts();
  outcome_.environment = rollouts_.environment_times();
  const BudgetCounts& budget = outcome_.budget = sampler_.counts();
  const RolloutCounts& rollouts = outcome_.rollouts;
  RolloutSums waiting = queue_.waiting();
  waiting += budget.held;
  outcome_.dropped =
      rollouts.aborted + queue_.dropped().rollouts + budget.filtered.rollouts + budget.pruned.rollouts;
  outcome_.in_flight = rollouts.unscored + waiting.rollouts;
  const double spent = recipe_.aborts() ? outcome_.generation.decoded - rollouts.validation_tokens
                                        : budget.scored_tokens + rollouts.aborted_tokens;
  outcome_.wasted_tokens = spent - waiting.generated - budget.useful.generated;
  outcome_.migrations = static_cast<double>(rollouts_.fleet.migrations());
  outcome_.peak_kv_share = rollouts_.fleet.peak_kv_share();
  outcome_.update_flops = outcome_.reward_flops = Flops();
  for (const TrainingSide& side : sides_) {
    for (const Role& role : side.trainer.roles())
      (role.plan().kind == RoleKind::reward_model ? outcome_.reward_flops : outcome_.update_flops) +=
          role.flops();
  }
  if (reallocator_) outcome_.moves = reallocator_->counts();
  outcome_.link_loads = transfers_.link_loads();
  return outcome_;
}

void RlLoop::finish() {
  tally();
  if (recipe_.is_sampled()) outcome_ = extrapolate(recipe_, sample_);
  outcome_.update = side_->trainer.roles().front().update_breakdown();
  for (const TrainingSide& side : sides_)
    outcome_.memory = memory_of(side.context, side.trainer.roles(), std::move(outcome_.memory));
  if (reallocator_) reallocator_->stop();
  outcome_.timeline = ledger_.timeline.tracks();
  ended_ = true;
  for (const std::shared_ptr<Handover>& consumer : neighbours_.consumers) consumer->close();
  in_order({halted_for_sync_ ? in_order({}) : rollouts_.halt(), instant([this] { rollouts_.abort(); })})(
      done_);
}

const RlOutcome& RlLoop::outcome() const {
  if (ended_) return outcome_;
  throw SimulationError(fmt::format(
      "the simulation stalled in step {}: the trainer {} and has {} groups to take; {} groups are "
      "unfinished, and {} more may start",
      outcome_.steps.size() + 1, trainer_waits_ ? "waits for rollouts" : "waits for a pass or a sync",
      queue_.chosen().size(), rollouts_.groups_in_progress(), queue_.allowance()));
}

}  // namespace rehearse
