#pragma once

#include <map>
#include <span>
#include <vector>

#include "models/rl/memory.hpp"
#include "models/rl/rollouts.hpp"

namespace rehearse {

struct StepRecord {
  Seconds time;
  Seconds trainer_wait;
  PhaseTimes phases;
  RolloutSums trained;
  double preempted_tokens = 0;
  std::optional<double> pass_rate;  ///< The surrogate's, after it.
  int generators = 0;               ///< GPUs. This and the next are only where GPUs move.
  Seconds moving;                   ///< For which the trainer stood still for that.
};

struct MoveCounts {
  int moves = 0;
  int loans = 0;  ///< Steps in which the trainer's GPUs generated.
  Bytes resharded;
  GpuRange widest_trainer;  ///< Of those after a move.
};

/// What an RL run did.
struct RlOutcome {
  std::vector<StepRecord> steps;  ///< Those that were simulated.
  int extrapolated_steps = 0;     ///< The rest of a sampled run. The totals below include them.
  Seconds extrapolated_time;
  std::vector<GpuSeconds> gpu_seconds;  ///< By set of the plan.
  GenerationCounts generation;
  RolloutCounts rollouts;
  EnvironmentTimes environment;
  BudgetCounts budget;
  std::optional<double> first_pass_rate;
  double wasted_tokens = 0;
  RolloutSums trained;
  double dropped = 0;
  double in_flight = 0;
  double migrations = 0;
  MoveCounts moves;
  int skipped_syncs = 0;
  int generator_failures = 0;
  double peak_kv_share = 0;
  std::map<int, double> staleness;  ///< Trained rollouts by the steps that they lagged.
  Flops update_flops;
  Flops reward_flops;
  Breakdown update;  ///< Of the last mini-batch.
  RlMemory memory;
  std::vector<Load> link_loads;  ///< Of weights and KV caches, over the run.
  std::vector<Track> timeline;

  [[nodiscard]] double step_count() const { return static_cast<double>(steps.size()) + extrapolated_steps; }
  [[nodiscard]] Seconds duration() const;
  [[nodiscard]] Seconds mean_step() const;
};

/// How many of so many steps `steady_steps` leaves out.
std::size_t filling_steps(const RlRecipe& recipe, std::size_t count);

/// The steps that means are taken over. Where generation runs ahead, the first steps only fill the pipeline,
/// and are left out if as many others remain.
std::span<const StepRecord> steady_steps(const RlRecipe& recipe, const std::vector<StepRecord>& steps);

StepRecord mean_of(std::span<const StepRecord> steps);

/// The standard error of the steady steps' mean, over that mean. Empty if they are too few to tell.
std::optional<double> chance_in_mean(const RlRecipe& recipe, const std::vector<StepRecord>& steps);

}  // namespace rehearse
