#pragma once

#include "models/rl/plan.hpp"
#include "scenarios/whole_run/stepped_workload.hpp"

namespace rehearse {

struct RlWorkload : SteppedWorkload {
  RlWorkload(RlJob planned_job, RlPlan its_plan) : job(std::move(planned_job)), plan(std::move(its_plan)) {}

  [[nodiscard]] const Cluster& cluster() const override { return job.cluster; }
  [[nodiscard]] std::vector<int> gpus() const override { return plan.gpus_in_use(); }
  [[nodiscard]] const Constants* constants() const override { return &job.constants; }
  void settle(const Scenario& scenario, std::optional<Reliability>& reliability, Notes& notes) const override;
  [[nodiscard]] Node resolved(const Scenario& scenario) const override;
  [[nodiscard]] Result explain(const Scenario& scenario, std::optional<Seconds> measured) const override;
  [[nodiscard]] std::vector<Change> pilots(const Scenario& scenario, int most_gpus) const override;
  [[nodiscard]] Criterion criterion(std::span<const Scenario> alternatives) const override;
  [[nodiscard]] TimelineExcerpt timeline_excerpt() const override { return {16, 12}; }
  [[nodiscard]] std::optional<double> steps() const override;
  [[nodiscard]] std::unique_ptr<StepRun> run_on(ClusterState& cluster,
                                                const RunOptions& options) const override;
  [[nodiscard]] std::vector<SavedModel> saved_models() const override;
  [[nodiscard]] std::set<int> expendable_nodes() const override;
  [[nodiscard]] std::unique_ptr<SteppedWorkload> shrunk_to(const Cluster& view) const override;

  RlJob job;
  RlPlan plan;
};

}  // namespace rehearse
