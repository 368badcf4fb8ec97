#pragma once

#include <vector>

#include "models/scheduling/job_models.hpp"
#include "scenarios/whole_run/stepped_workload.hpp"

// Jobs that share links, simulated step by step on one cluster. Each function uses up this process.
namespace rehearse {

/// A job repeats a cycle: the steps that stand for it.
struct Neighbour {
  Scenario scenario;
  Seconds head_start;              ///< How long before time zero its first cycle starts.
  Seconds progress;                ///< How far it has come by then, as the time that this takes alone.
  double cycles = kNever.value();  ///< That it runs.
  Bytes saved_per_step;            ///< Its checkpoints, spread over its steps.
};

/// The times at which each of a job's steps and cycles ended.
using Laps = std::vector<Seconds>;

/// Of one cycle, with the cluster to itself.
Laps laps_alone(const Neighbour& job, Folding folding);

/// Until one job ends, or all have shown their pace: a few steps, and more while the engine has started no
/// more than so many `events`.
std::vector<Laps> laps_together(const std::vector<Neighbour>& jobs, std::uint64_t events, Folding folding);

/// One job's steps and their result, while the others run beside it.
Sampled sample_beside(const std::vector<Neighbour>& jobs, std::size_t own, const SimulationOptions& options);

/// How a job's laps beside others compare with those `alone`, from its `progress` on: lap by lap, and then
/// their mean.
std::vector<PaceChange> pace_changes(const Laps& laps, const Laps& alone, Seconds progress);

}  // namespace rehearse
