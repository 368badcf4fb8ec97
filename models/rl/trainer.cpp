#include "models/rl/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace rehearse {
namespace {

/// One rollout of each group in turn, as frameworks shuffle them: a group's lengths are alike.
std::vector<int> lengths_of(std::span<const ScoredGroup> groups) {
  std::vector<int> lengths;
  for (std::size_t member = 0, before = 1; before != lengths.size(); ++member) {
    before = lengths.size();
    for (const ScoredGroup& group : groups) {
      if (member < group.rollouts.size()) lengths.push_back(group.rollouts[member].length);
    }
  }
  return lengths;
}

/// Each response, cut after each of its steps.
std::vector<int> prefixes_of(const std::vector<ScoredGroup>& groups, int steps) {
  std::vector<int> lengths;
  for (const ScoredGroup& group : groups) {
    for (const ScoredRollout& rollout : group.rollouts) {
      const long response = rollout.length - group.prompt.tokens;
      for (int step = 1; step <= steps; ++step)
        lengths.push_back(group.prompt.tokens + static_cast<int>(response * step / steps));
    }
  }
  return lengths;
}

}  // namespace

Trainer::Trainer(const RlContext& context, RewardWorkers& reward_workers, Folding folding)
    : context_(context), recipe_(context.job.recipe), reward_workers_(reward_workers) {
  for (const RolePlan& plan : context.plan.roles) roles_.emplace_back(context, plan, folding);
  const double sequences = roles_.front().sequences_in_a_round(context.plan.served.typical_context);
  groups_in_a_round_ = static_cast<int>(std::min(1e9, std::ceil(sequences / recipe_.rollouts_per_prompt)));
}

Role* Trainer::find(RoleKind kind) {
  const auto role = std::ranges::find(roles_, kind, [](const Role& each) { return each.plan().kind; });
  return role != roles_.end() ? &*role : nullptr;
}

int Trainer::left_of_mini_batch(int trained) const {
  const int size = recipe_.mini_batch_prompts();
  return std::min(size - trained % size, recipe_.prompts_per_step - trained);
}

int Trainer::groups_wanted(int available) const {
  const TrainOn unit = recipe_.trains_on();
  const int most = unit == TrainOn::batch ? recipe_.prompts_per_step : left_of_mini_batch(trained_in_step_);
  const int least = unit == TrainOn::micro_batch ? std::min(most, groups_in_a_round_) : most;
  return available >= least ? std::min(available, most) : 0;
}

Action Trainer::on_driver(const std::vector<int>& lengths) {
  Ledger& ledger = context_.ledger;
  const double tokens = std::accumulate(lengths.begin(), lengths.end(), 0.0);
  Seconds scored = context_.engine.now();
  for (std::size_t rollout = 0; !recipe_.reward.overlap && rollout < lengths.size(); ++rollout)
    scored = std::max(scored, reward_workers_.score());
  const Seconds driving = tokens * context_.loop().token_us * kMicrosecond +
                          static_cast<double>(lengths.size()) * context_.loop().rollout_ms * kMillisecond;
  return in_order({ledger.during(Phase::reward, delay(context_.engine, scored - context_.engine.now())),
                   ledger.during(Phase::driver, delay(context_.engine, context_.on_host(driving)))});
}

Action Trainer::score(const std::vector<ScoredGroup>& groups, const std::vector<int>& lengths) {
  Role& policy = roles_.front();
  std::vector<Action> passes;
  if (Role* reward = find(RoleKind::reward_model)) {
    const RoleRecipe& recipe = reward->plan().recipe;
    passes.push_back(reward->run(
        Phase::reward,
        {{recipe.kind == RewardKind::process ? prefixes_of(groups, recipe.scored_steps) : lengths}}));
  }
  if (recipe_.old_log_probs) passes.push_back(policy.run(Phase::old_log_probs, {{lengths}}));
  if (uses_reference(recipe_)) {
    Role* own = find(RoleKind::reference);
    passes.push_back((own != nullptr ? *own : policy).run(Phase::reference, {{lengths}}));
  }
  if (Role* critic = find(RoleKind::critic)) passes.push_back(critic->run(Phase::critic, {{lengths}}));
  return together(std::move(passes));
}

Action Trainer::update(const std::vector<ScoredGroup>& groups) {
  std::vector<Passes> steps;
  for (int epoch = 0; epoch < recipe_.epochs; ++epoch) {
    for (int done = 0; done < std::ssize(groups);) {
      const int left = left_of_mini_batch(trained_in_step_ + done);
      const int count = std::min(left, static_cast<int>(groups.size()) - done);
      steps.push_back({lengths_of(std::span(groups).subspan(done, count)),
                       count == left ? StepWork::update : StepWork::accumulate});
      done += count;
    }
  }
  // A mini-batch that was pruned whole needs no pass, but what has been accumulated is still applied.
  const StepWork last = steps.back().work;
  std::erase_if(steps, [](const Passes& passes) { return passes.lengths.empty(); });
  steps.back().work = last;
  std::vector<Action> updates;
  if (Role* critic = find(RoleKind::critic)) updates.push_back(critic->run(Phase::critic, steps));
  updates.push_back(roles_.front().run(Phase::update, std::move(steps)));
  return together(std::move(updates));
}

Action Trainer::train(const std::vector<ScoredGroup>& groups) {
  const std::vector<int> lengths = lengths_of(groups);
  Action all = lengths.empty() ? delay(context_.engine, Seconds())
                               : in_order({on_driver(lengths), score(groups, lengths), update(groups)});
  trained_in_step_ += static_cast<int>(groups.size());
  return all;
}

}  // namespace rehearse
