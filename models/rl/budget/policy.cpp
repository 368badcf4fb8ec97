#include "models/rl/budget/policy.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {

std::optional<double> PromptView::estimate(int fewest) const {
  if (predicted || recent_rollouts < fewest) return predicted;
  return 1.0 * recent_passes / recent_rollouts;
}

double GroupView::pass_rate() const {
  return static_cast<double>(std::ranges::count(rollouts, true, &ScoredRollout::correct)) /
         static_cast<double>(rollouts.size());
}

double GroupView::advantage(bool correct) const {
  const double rate = pass_rate();
  if (rate == 0 || rate == 1) return 0;
  return std::sqrt(correct ? (1 - rate) / rate : rate / (1 - rate));
}

std::vector<int> BudgetPolicy::allocate(const RoundView& /*round*/, std::span<const PromptView> prompts) {
  std::vector<int> rollouts(prompts.size(), recipe.rollouts_per_prompt);
  return rollouts;
}

std::unique_ptr<BudgetPolicy> make_uniform(const RlRecipe& recipe, int /*seed*/) {
  return std::make_unique<BudgetPolicy>(recipe);
}

std::vector<BudgetPolicyKind> built_in_policies(std::type_identity<BudgetPolicyKind> /*kind*/) {
  return {
      {"uniform", "Every prompt gets rollouts_per_prompt.", make_uniform},
      {"dapo", "Drops groups whose rewards are all equal, and generates more until the batch is full.",
       make_dapo},
      {"knapsack",
       "Gives rollouts to the prompts where they most likely yield a gradient.",
       make_knapsack,
       {true}},
      {"coba", "The same, with a preference that follows the model's failure rate.", make_coba, {true}},
      {"pilot-commit",
       "Tries many prompts with a few rollouts, and gives the rest to those of middle difficulty.",
       make_pilot_commit},
      {"e3", "Gives more rollouts to prompts that rank as harder, by more in each epoch.", make_e3, {true}},
      {"cppo", "Trains only on the rollouts with the largest advantages.", make_cppo},
      {"dump", "Draws more prompts from the data sources with the largest advantages.", make_dump},
      {"scalerl", "Retires easy prompts, and does not train on groups whose rewards are all equal.",
       make_scalerl},
  };
}

bool uses_estimates(const RlRecipe& recipe) {
  return traits_of<BudgetPolicyKind>(recipe.budget.policy, {true}).estimates;
}

void check_mode(const BudgetPolicy& policy) {
  if (policy.filters() && policy.recipe.oversample > 1)
    refuse("rl.oversample",
           "the budget policy already generates more than it trains on, and waits for whole rounds; remove "
           "this");
}

}  // namespace rehearse
