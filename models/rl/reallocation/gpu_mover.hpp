#pragma once

#include "models/rl/reallocation/splits.hpp"
#include "models/rl/rollouts.hpp"
#include "models/rl/training_side.hpp"

namespace rehearse {

/// Hands GPUs from generation to training and back, at the cost of each step of that.
class GpuMover {
 public:
  /// The references must outlive this. The replicas on the trainer's GPUs are put away.
  GpuMover(const RlContext& context, Rollouts& rollouts, std::function<void()> replicas_joined);

  /// False if no replica would be left to generate, because the others are down. Those that were freed open
  /// again.
  bool can_move_to(const RlPlan& to);
  /// The replicas that the trainer will take get no new work. Returns whether all have ended theirs.
  bool drain_for(const RlPlan& to);
  /// Those replicas close at once, and their rollouts move. The trainer waits for the action; engines on the
  /// GPUs that it leaves start meanwhile.
  Action move(const RlPlan& from, const RlPlan& to);
  [[nodiscard]] bool engines_are_starting() const { return starting_ > 0; }

  /// The trainer's state goes to its hosts, and the engines that sleep on its GPUs generate; and back.
  Action lend(const TrainingSide& side);
  Action take_back(const TrainingSide& side);
  /// What those two take from the trainer's GPUs, roughly.
  [[nodiscard]] Seconds estimate_lending(const RlPlan& plan) const;

  /// Engines that are starting never open.
  void stop() { stopped_ = true; }

 private:
  /// Those on these GPUs of the one plan's trainer that the other's lacks.
  [[nodiscard]] std::vector<int> replicas_between(const GpuRanges& has, const GpuRanges& lacks = {}) const;
  Action close(const std::vector<int>& replicas);
  void open(const std::vector<int>& replicas);
  void start_engines(const std::vector<int>& replicas);
  Action load_weights(const std::vector<int>& replicas);
  [[nodiscard]] Action swap_trainer(const RlPlan& plan, bool outwards) const;

  const RlContext& context_;
  const Moves& settings_;
  Fleet& fleet_;
  std::function<void()> replicas_joined_;
  int starting_ = 0;
  bool stopped_ = false;
};

}  // namespace rehearse
