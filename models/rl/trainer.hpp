#pragma once

#include <deque>
#include <vector>

#include "models/rl/reward_workers.hpp"
#include "models/rl/role.hpp"
#include "models/rl/sample_queue.hpp"

namespace rehearse {

/// All that happens to scored groups: the other models' passes over them, and the updates.
class Trainer {
 public:
  /// The references must outlive this.
  Trainer(const RlContext& context, RewardWorkers& reward_workers, Folding folding);

  /// How many of the groups that are there it would start on now; 0 if it waits for more.
  [[nodiscard]] int groups_wanted(int available) const;

  Action train(const std::vector<ScoredGroup>& groups);

  /// Whether it has been given all groups of the step.
  [[nodiscard]] bool step_is_complete() const { return trained_in_step_ == recipe_.prompts_per_step; }
  void next_step() { trained_in_step_ = 0; }

  [[nodiscard]] const std::deque<Role>& roles() const { return roles_; }

 private:
  Role* find(RoleKind kind);
  [[nodiscard]] int left_of_mini_batch(int trained) const;
  Action on_driver(const std::vector<int>& lengths);
  Action score(const std::vector<ScoredGroup>& groups, const std::vector<int>& lengths);
  Action update(const std::vector<ScoredGroup>& groups);

  const RlContext& context_;
  const RlRecipe& recipe_;
  RewardWorkers& reward_workers_;

  std::deque<Role> roles_;
  int groups_in_a_round_ = 1;
  int trained_in_step_ = 0;
};

}  // namespace rehearse
