#pragma once

#include <map>
#include <vector>

#include "models/training/step_graph.hpp"
#include "sim/executor.hpp"
#include "sim/values/result.hpp"

// Reads the recording of a training step.
namespace rehearse {

/// A task and the time by which it lengthens the step.
struct CriticalTask {
  TaskId task = kNoTask;
  Seconds time;
};

class StepTiming {
 public:
  /// All must outlive this.
  StepTiming(const StepPlan& plan, const Channels& channels, const StepGraph& graph,
             const Recording& recording);

  /// The period at which steps repeat. Stages that are not synchronised may each start the next step early.
  [[nodiscard]] Seconds step() const { return duration_of(slowest_); }

  /// The mean over all GPUs. Each wait is charged to what the chain of its causes was doing meanwhile.
  [[nodiscard]] Breakdown breakdown() const;

  /// The same as sums over the GPUs of each pool. A worker counts for the pool that sets its pace.
  [[nodiscard]] std::map<int, Breakdown> breakdown_by_pool() const;

  /// The same by pool and stage.
  [[nodiscard]] std::map<std::pair<int, int>, Breakdown> breakdown_by_place() const;

  /// Their times sum to the step.
  [[nodiscard]] std::vector<CriticalTask> critical_path() const;

  [[nodiscard]] std::vector<Track> timeline() const;

 private:
  [[nodiscard]] Seconds start_of(StreamId worker) const;
  [[nodiscard]] Seconds duration_of(StreamId worker) const;
  void blame_wait(TaskId task, Seconds since, Breakdown& total) const;

  const StepPlan& plan_;
  const Channels& channels_;
  const StepGraph& graph_;
  const Recording& recording_;
  Seconds origin_;
  std::vector<TaskId> first_tasks_;  // By worker.
  StreamId slowest_ = 0;
};

}  // namespace rehearse
