#pragma once

#include "models/rl/outcome.hpp"
#include "models/rl/reallocation/gpu_mover.hpp"
#include "models/rl/reallocation/policy.hpp"

namespace rehearse {

/// Asks the reallocation policy between steps, and has its decisions carried out.
class Reallocator {
 public:
  /// The references must outlive this.
  Reallocator(const RlContext& context, Splits& splits, Rollouts& rollouts, const SampleQueue& queue,
              std::function<void()> replicas_joined);

  /// Completes the record of a step that has ended.
  void record(StepRecord& step);
  /// Before a step, while no replica gets work. The trainer waits for the action, and then has `plan`.
  Action before_step();
  [[nodiscard]] const RlPlan& plan() const { return *plan_; }

  /// After that: lends the trainer's GPUs to generation, if that is decided and the step lacks samples.
  Action lend_if_idle(const TrainingSide& side);
  [[nodiscard]] bool is_lent() const { return lent_; }
  Action take_back(const TrainingSide& side);

  void stop() { mover_.stop(); }
  [[nodiscard]] const MoveCounts& counts() const { return counts_; }

 private:
  void consult();
  std::optional<SplitEstimate> estimate(int generators, double response_tokens);
  [[nodiscard]] int absent_gpus() const;
  bool lending_pays();
  Action timed(Action action);

  const RlContext& context_;
  const RlRecipe& recipe_;
  Splits& splits_;
  const Fleet& fleet_;
  const SampleQueue& queue_;
  ActivePolicy<ReallocationPolicy> policy_;
  GpuMover mover_;
  const RlPlan* plan_;
  int generators_;
  int target_;  // Generators that the policy has asked for.
  std::optional<bool> lends_;
  bool lent_ = false;
  bool draining_ = false;
  std::vector<StepSeen> history_;
  Seconds moving_in_step_;
  Seconds generating_before_;  // GPU time.
  MoveCounts counts_;
};

}  // namespace rehearse
