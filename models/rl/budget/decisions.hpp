#pragma once

#include "models/rl/budget/policy.hpp"

namespace rehearse {

// Each refuses a decision that a policy may not take.

void check_decision(const RlRecipe& recipe, const RoundView& round, const Draw& draw);
void check_decision(const RlRecipe& recipe, Seconds now, std::size_t prompts,
                    const std::vector<int>& rollouts, const Draw& draw);
void check_decision(const BudgetPolicy& policy, Seconds now, const Verdict& verdict);
void check_decision(const RlRecipe& recipe, std::span<const GroupView> groups,
                    const std::vector<RolloutIndex>& pruned);

}  // namespace rehearse
