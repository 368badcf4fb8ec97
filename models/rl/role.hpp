#pragma once

#include <map>
#include <memory>
#include <vector>

#include "models/rl/context.hpp"
#include "models/training/channels.hpp"
#include "models/training/memory.hpp"

namespace rehearse {

/// Sequences that go through a model together.
struct Passes {
  std::vector<int> lengths;
  StepWork work = StepWork::forward;
};

/// A model on its GPUs. Whatever it runs is a training step, or the forward part of one, on the engine.
class Role {
 public:
  /// The references must outlive this.
  Role(const RlContext& context, const RolePlan& plan, Folding folding);
  Role(const Role&) = delete;
  Role& operator=(const Role&) = delete;
  ~Role();

  /// Waits for its GPUs, fetches its idle state, runs each of `steps`, and puts the state away again.
  Action run(Phase phase, std::vector<Passes> steps);

  /// Sequences of this length that give every replica one pass.
  [[nodiscard]] double sequences_in_a_round(double length) const;

  [[nodiscard]] const RolePlan& plan() const { return plan_; }
  [[nodiscard]] Flops flops() const { return flops_; }

  /// In each phase that it has run, with the largest micro-batch that it met.
  [[nodiscard]] std::map<Phase, MemoryUse> peak_memory() const;

  /// Of its latest optimizer step.
  [[nodiscard]] Breakdown update_breakdown() const;

 private:
  struct Step;
  struct Largest {
    Batch batch;
    StepWork work = StepWork::forward;
    double tokens = 0;
  };

  [[nodiscard]] const TrainingJob& job_for(StepWork work) const;
  void start(Phase phase, Passes passes, Engine::Callback done);

  const RlContext& context_;
  const RolePlan& plan_;
  Folding folding_;
  TrainingJob job_;
  TrainingJob forward_job_;
  Channels channels_;
  std::vector<RouteId> routes_;
  Action fetch_weights_, store_weights_, fetch_optimizer_, store_optimizer_;
  int track_;

  std::shared_ptr<Step> running_;
  std::shared_ptr<Step> latest_update_;
  std::map<Phase, Largest> largest_;
  Flops flops_;
};

}  // namespace rehearse
