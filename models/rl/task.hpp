#pragma once

#include "models/rl/recipe.hpp"

namespace rehearse {

/// What the prompts of one source ask of the model.
struct Task {
  Spread<double> prompt_tokens;
  ResponseTokens response_tokens;
  std::optional<Agent> agent;
  std::shared_ptr<const Recorded> recorded;
  double share = 1;  ///< Of all prompts.
  double length_factor = 1;

  /// The recipe's own, whatever its sources say.
  explicit Task(const RlRecipe& recipe);
  void change(const OwnTask& own);

  [[nodiscard]] int longest_prompt() const;

  /// Generated tokens of a rollout in the first step, on average, before `length_factor` and `truncate_at`.
  [[nodiscard]] double mean_response() const;
};

/// One for each source, or else the recipe's own.
std::vector<Task> tasks_of(const RlRecipe& recipe);

/// Those of its tasks, each once.
std::vector<Agent> agents_of(const RlRecipe& recipe);

// These are over all tasks.
int longest_response(const RlRecipe& recipe);
int longest_sequence(const RlRecipe& recipe);
double mean_prompt(const RlRecipe& recipe);
double mean_response(const RlRecipe& recipe);

}  // namespace rehearse
