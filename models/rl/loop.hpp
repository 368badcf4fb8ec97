#pragma once

#include <optional>

#include "models/rl/extrapolation.hpp"
#include "models/rl/migration/migrator.hpp"
#include "models/rl/reallocation/reallocator.hpp"
#include "models/rl/sync_policy.hpp"

namespace rehearse {

/// An RL run, step after step. It can start at any time, beside anything else on the engine.
///
/// Every mode is the same loop. Generation starts groups while the queue allows; the trainer takes them as
/// they are chosen; a weight sync ends the step, and raises the queue's allowance.
class RlLoop {
 public:
  /// The references must outlive this, and this must outlive the engine's run.
  RlLoop(ClusterState& cluster, const RlJob& job, const RlPlan& plan, Folding folding, bool with_timeline,
         Neighbours neighbours = {});

  void start(Engine::Callback step_ended, Engine::Callback done);

  /// Throws `SimulationError`, saying who waits for what, unless the last step has ended.
  [[nodiscard]] const RlOutcome& outcome() const;

  // For those who share out the GPUs.
  [[nodiscard]] bool generating() const { return generating_ && !ended_; }
  [[nodiscard]] bool ended() const { return ended_; }
  Rollouts& rollouts() { return rollouts_; }
  [[nodiscard]] const RlContext& context() const { return context_; }
  Interference interference;

 private:
  Action turn_for_step(std::size_t step);
  void hear_of_inputs();
  void begin_step();
  void ready_trainer();
  void await_samples();
  void top_up();
  [[nodiscard]] bool is_over() const;
  void advance();
  void stop_generation();
  void train(int groups);
  Action on_trainer(Action sync);
  void end_update();
  [[nodiscard]] bool validates_now() const;
  void sync_weights();
  void publish_weights();
  void deliver_weights();
  void end_step();
  void end_sample();
  const RlOutcome& tally();
  void finish();

  const RlRecipe& recipe_;
  Neighbours neighbours_;
  Topology topology_;
  Ledger ledger_;
  Transfers transfers_;
  RlContext context_;
  SampleQueue queue_;
  Prompts prompts_;
  Sampler sampler_;
  std::optional<Splits> splits_;  // Only where GPUs move, as is `reallocator_`.
  Rollouts rollouts_;
  Migrator migrator_;
  std::optional<Reallocator> reallocator_;
  Folding folding_;
  std::deque<TrainingSide> sides_;  // For each split that the run has had.
  TrainingSide* side_;
  ActivePolicy<SyncPolicy> sync_policy_;
  Action half_switch_;

  bool generating_ = false;
  bool trainer_waits_ = false;
  bool halted_for_sync_ = true;
  Seconds last_sync_;
  int published_ = 0;  // Versions of the weights. They differ when those travel in the background.
  int delivering_ = 0;
  int delivered_ = 0;
  Seconds step_start_;
  Seconds elapsed_;
  StepRecord step_;
  RlOutcome outcome_;
  RunSample sample_;
  bool ended_ = false;
  long awaited_inputs_ = 0;
  Engine::Callback on_inputs_;
  Engine::Callback step_ended_;
  Engine::Callback done_;
};

}  // namespace rehearse
