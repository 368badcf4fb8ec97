#include "models/rl/handover.hpp"

#include <limits>

namespace rehearse {

Handover::Handover(const RlRecipe& producer, const RlRecipe& consumer)
    : prompts_per_group_(1.0 * consumer.steps * consumer.prompts_per_step / producer.steps /
                         producer.prompts_per_step),
      stride_(producer.rollouts_per_prompt / prompts_per_group_) {}

void Handover::add(const ScoredGroup& group) {
  ++groups_;
  for (const ScoredRollout& rollout : group.rollouts) responses_.push_back(rollout.tokens);
  supply_grew();
}

void Handover::close() {
  closed_ = true;
  supply_grew();
}

long Handover::supplied() const {
  constexpr double kRounding = 1e-6;
  if (closed_) return std::numeric_limits<long>::max();
  return static_cast<long>(static_cast<double>(groups_) * prompts_per_group_ + kRounding);
}

int Handover::take() {
  return responses_[static_cast<std::size_t>(static_cast<double>(taken_++) * stride_) % responses_.size()];
}

}  // namespace rehearse
