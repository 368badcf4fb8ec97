#pragma once

#include <vector>

#include "models/training/memory.hpp"
#include "models/training/outer_sync.hpp"
#include "models/training/step_timing.hpp"
#include "sim/actions.hpp"

namespace rehearse {

/// A training step, ready to run. It can start at any time, beside anything else on the engine.
class TrainingStep {
 public:
  /// Both must outlive this.
  TrainingStep(const TrainingJob& job, const StepPlan& plan, Folding folding);

  /// Under local steps, the outer sync follows. It can run again once it has ended, on the same cluster.
  void start(ClusterState& cluster, Engine::Callback done);

  /// One step or, under local steps, the sync and all the steps of a round.
  void start_round(ClusterState& cluster, const Engine::Callback& step_ended, Engine::Callback done);

  /// Throws `SimulationError` if the step has not ended.
  [[nodiscard]] StepTiming timing() const;

  /// After `start`, under local steps.
  [[nodiscard]] std::optional<Round> round() const;

  /// What crosses each link of the topology in a step, on average.
  [[nodiscard]] std::vector<Load> link_loads() const;

  /// Prices the critical path again under each nudged constant, without simulating again.
  [[nodiscard]] std::vector<Sensitivity> step_sensitivities() const;

  [[nodiscard]] const Channels& channels() const { return channels_; }
  [[nodiscard]] const StepGraph& graph() const { return graph_; }

 private:
  Action run(ClusterState& cluster, const StepGraph& graph, std::optional<Executor>& executor);

  const TrainingJob& job_;
  const StepPlan& plan_;
  Channels channels_;
  StepGraph graph_;
  std::optional<StepGraph> outer_graph_;
  std::optional<std::vector<RouteId>> routes_;
  std::optional<Executor> executor_;
  std::optional<Executor> sync_executor_;
  std::optional<Executor> beside_sync_executor_;
  Seconds outer_sync_;
};

/// The model's own matrix work in a step: forward and backward, active experts, causal attention.
Flops model_flops(const TrainingJob& job, const Batch& batch);

}  // namespace rehearse
