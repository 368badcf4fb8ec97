#include "models/rl/sample_queue.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {

RolloutSums sums_of(std::span<const ScoredRollout> rollouts) {
  RolloutSums sums;
  for (const ScoredRollout& rollout : rollouts)
    sums += {1, 1.0 * rollout.tokens, rollout.correct ? 1.0 : 0.0};
  return sums;
}

// A steady run goes on generating to its end, so that its last steps are like the others. A short one has no
// use for more than it will train on.
long SampleQueue::allowance() const {
  const long batch = recipe_.prompts_per_step;
  const long ahead = std::lround(recipe_.batches_ahead() * static_cast<double>(batch));
  const long allowed = (version_ + 1) * batch + ahead;
  return (recipe_.settles() ? allowed : std::min(allowed, recipe_.steps * batch)) - (admitted_ - dropped_);
}

Stamp SampleQueue::admit() {
  Stamp stamp{.version = version_};
  const std::optional<int> bound = recipe_.staleness_bound();
  if (bound && recipe_.on_stale == OnStale::wait) stamp.due = version_ + *bound;
  if (recipe_.mode == RlMode::one_step_off)
    stamp.due = static_cast<int>(admitted_ / recipe_.prompts_per_step);
  ++admitted_;
  ++unchosen_by_due_[stamp.due];
  return stamp;
}

void SampleQueue::add(ScoredGroup group) {
  const int due = group.stamp.due;
  ready_.emplace(due, std::move(group));
  choose();
}

void SampleQueue::discard(const Stamp& stamp) {
  settle(stamp.due);
  ++dropped_;
  choose();
}

RolloutSums SampleQueue::waiting() const {
  RolloutSums sums;
  for (const auto& [due, group] : ready_) sums += sums_of(group.rollouts);
  for (const ScoredGroup& group : chosen_) sums += sums_of(group.rollouts);
  return sums;
}

// Groups that are due by a step, beyond what the steps from the next to that one can take, need places now.
long SampleQueue::places_reserved_before(int due) const {
  long reserved = 0;
  long groups = 0;
  for (auto entry = unchosen_by_due_.begin(); entry != unchosen_by_due_.end() && entry->first < due;
       ++entry) {
    groups += entry->second;
    reserved =
        std::max(reserved, groups - static_cast<long>(entry->first - step_) * recipe_.prompts_per_step);
  }
  return reserved;
}

void SampleQueue::settle(int due) {
  if (--unchosen_by_due_[due] == 0) unchosen_by_due_.erase(due);
}

void SampleQueue::choose() {
  const std::optional<int> bound = recipe_.staleness_bound();
  while (!ready_.empty() && !step_is_full()) {
    const int due = ready_.begin()->first;
    if (recipe_.prompts_per_step - chosen_in_step_ <= places_reserved_before(due)) return;
    ScoredGroup group = std::move(ready_.extract(ready_.begin()).mapped());
    settle(due);
    if (bound && step_ - group.stamp.version > *bound) {
      ++dropped_;
      dropped_sums_ += sums_of(group.rollouts);
    } else {
      chosen_.push_back(std::move(group));
      ++chosen_in_step_;
    }
  }
}

std::vector<ScoredGroup> SampleQueue::take(int groups) {
  const auto end = chosen_.begin() + groups;
  std::vector<ScoredGroup> taken(std::move_iterator(chosen_.begin()), std::move_iterator{end});
  chosen_.erase(chosen_.begin(), end);
  return taken;
}

void SampleQueue::drop_rest() {
  for (const auto& [due, groups] : unchosen_by_due_) dropped_ += groups;
  unchosen_by_due_.clear();
  for (const auto& [due, group] : ready_) dropped_sums_ += sums_of(group.rollouts);
  ready_.clear();
}

void SampleQueue::next_step() {
  ++step_;
  chosen_in_step_ = 0;
  choose();
}

}  // namespace rehearse
