#pragma once

#include <deque>
#include <limits>
#include <map>
#include <vector>

#include "models/rl/budget/policy.hpp"
#include "models/rl/prompts.hpp"
#include "models/rl/recipe.hpp"

namespace rehearse {

/// When a group was started.
struct Stamp {
  int version = 0;                            ///< The steps that its weights had been trained for.
  int due = std::numeric_limits<int>::max();  ///< The last step that may train on it, if the trainer waits.
};

/// Sums over rollouts.
struct RolloutSums {
  double rollouts = 0;
  double generated = 0;  ///< Tokens.
  double correct = 0;

  RolloutSums& operator+=(const RolloutSums& other) {
    rollouts += other.rollouts;
    generated += other.generated;
    correct += other.correct;
    return *this;
  }
};

RolloutSums sums_of(std::span<const ScoredRollout> rollouts);

/// A prompt's rollouts, finished and rewarded.
struct ScoredGroup {
  Stamp stamp;
  Prompt prompt;
  std::vector<ScoredRollout> rollouts;
  std::size_t earlier = 0;  ///< The first so many are from before it was held.
  long serial = 0;          ///< In the order of their start.
};

/// Decides how far generation may run ahead, and which groups a step trains on. It needs no engine.
class SampleQueue {
 public:
  /// The recipe must outlive this.
  explicit SampleQueue(const RlRecipe& recipe) : recipe_(recipe) {}

  /// Groups that may start with the generators' weights: AReaL's rule, and verl's for a fraction.
  [[nodiscard]] long allowance() const;
  Stamp admit();
  void add(ScoredGroup group);

  /// An admitted group will not come, so another may start.
  void discard(const Stamp& stamp);

  /// Groups that the current step will train on, and has not taken yet.
  [[nodiscard]] const std::deque<ScoredGroup>& chosen() const { return chosen_; }
  /// Scored groups that the trainer has not taken, for this step or later ones.
  [[nodiscard]] int ready() const { return static_cast<int>(ready_.size() + chosen_.size()); }
  [[nodiscard]] bool step_is_full() const { return chosen_in_step_ == recipe_.prompts_per_step; }
  std::vector<ScoredGroup> take(int groups);

  /// Drops all groups that the step has not chosen, finished or not.
  void drop_rest();
  void next_step();

  /// The generators now have the weights of so many steps.
  void set_version(int version) { version_ = version; }

  [[nodiscard]] int version() const { return version_; }
  [[nodiscard]] int step() const { return step_; }

  /// Of groups that had been added.
  [[nodiscard]] const RolloutSums& dropped() const { return dropped_sums_; }
  [[nodiscard]] RolloutSums waiting() const;

 private:
  void choose();
  [[nodiscard]] long places_reserved_before(int due) const;
  void settle(int due);

  const RlRecipe& recipe_;
  int step_ = 0;
  int version_ = 0;
  long admitted_ = 0;
  long dropped_ = 0;
  RolloutSums dropped_sums_;
  int chosen_in_step_ = 0;
  std::map<int, long> unchosen_by_due_;
  std::multimap<int, ScoredGroup> ready_;  // By due step, and then in order of arrival.
  std::deque<ScoredGroup> chosen_;
};

}  // namespace rehearse
