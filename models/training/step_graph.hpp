#pragma once

#include <optional>
#include <vector>

#include "models/training/channels.hpp"
#include "sim/task_graph.hpp"

namespace rehearse {

/// A training step as tasks, with what is needed to read their recording.
struct StepGraph {
  /// What a stream is for.
  struct Lane {
    int stage = 0;
    int replica = 0;                  ///< A simulated replica; the first, if several share the stream.
    std::optional<Activity> traffic;  ///< Empty for the stream of a worker's kernels.
    std::string_view name;
  };

  TaskGraph tasks;
  std::vector<Lane> lanes;   ///< By stream.
  Breakdown busy;            ///< The time of all workers' own tasks, each as often as it stands for others.
  Bytes data_parallel_sent;  ///< By one GPU of each stage, summed over the stages.
};

/// Which tasks there are depends on the plan and the recipe, never on the constants.
StepGraph build_step_graph(const TrainingJob& job, const StepPlan& plan, const Channels& channels);

/// A graph with a task of every duration that the step has, but without the micro-batches that only repeat
/// others. It is for reading durations, not for running.
TaskGraph sample_step_tasks(const TrainingJob& job, const StepPlan& plan, const Channels& channels);

}  // namespace rehearse
