#include <algorithm>

#include "analysis/runs/prediction.hpp"
#include "models/rl/loop.hpp"
#include "scenarios/rl/result.hpp"
#include "scenarios/rl/workload.hpp"
#include "sim/process/isolation.hpp"
#include "sim/process/packing.hpp"

namespace rehearse {
namespace {

/// The stages, and then the step. As in verl's logs, colocated generation includes the switch and the sync.
std::vector<double> times_of(const RlRecipe& recipe, const RlOutcome& outcome) {
  const StepRecord step = mean_of(steady_steps(recipe, outcome.steps));
  const PhaseTimes& phases = step.phases;
  const Seconds switching =
      recipe.colocated() ? phases[Phase::switching] + phases[Phase::weight_sync] : Seconds();
  return {(phases[Phase::rollout] + switching).value(),
          phases[Phase::old_log_probs].value(),
          phases[Phase::reference].value(),
          phases[Phase::critic].value(),
          phases[Phase::update].value(),
          step.time.value()};
}

/// Each constant costs a simulation, so of the trainer's and the hardware's only the largest are tried.
bool moves_with_rl_runs(const Lineage& lineage, const ConstantInfo& info, Detail detail) {
  constexpr auto kOfTrainers = std::to_array<std::string_view>(
      {"elementwise", "logit_traffic", "launch_us", "pass_ms", "tp_time", "dp_time", "ep_time"});
  constexpr auto kOfSites = std::to_array<std::string_view>({"sustained", "host_time", "efficiency"});
  if (lineage.front() == "rl.generic") return info.evidence == Evidence::runs && info.name != "reward_ms";
  if (lineage.front() == "frameworks.generic") return std::ranges::count(kOfTrainers, info.name) > 0;
  return detail == Detail::sensitivities && std::ranges::count(kOfSites, info.name) > 0;
}

// A few steps show how times move. The nudge is large, so that the order of events cannot drown it.
std::vector<std::vector<Sensitivity>> sensitivities_of(const RlWorkload& planned, Detail detail) {
  constexpr double kNudge = 0.15;
  RlJob job = planned.job;
  const int period = job.recipe.period();
  job.recipe.steps = std::min(job.recipe.steps, period == 1 ? 1 : 2 * period);
  return sensitivities(
      job.constants,
      [detail](const Lineage& lineage, const ConstantInfo& info) {
        return moves_with_rl_runs(lineage, info, detail);
      },
      kNudge,
      [&] {
        return unpack<std::vector<double>>(run_isolated(
            [&] { return pack(times_of(job.recipe, run_alone(job, planned.plan, Folding::on, false))); }));
      });
}

}  // namespace

Prediction predict_rl(const Scenario& scenario, Detail detail) {
  const auto& [job, plan] = scenario.as<RlWorkload>();
  std::vector<std::vector<Sensitivity>> moves(kStageColumns.size() + 1);
  if (detail != Detail::values) moves = sensitivities_of(scenario.as<RlWorkload>(), detail);
  const RlOutcome outcome = run_alone(job, plan, Folding::on, false);
  Prediction prediction = prediction_of(rl_result(job, plan, outcome, scenario.notes()));
  const std::vector<double> times = times_of(job.recipe, outcome);
  for (std::size_t stage = 0; stage < kStageColumns.size(); ++stage)
    prediction.stages_s.push_back({times[stage], std::move(moves[stage])});
  prediction.step_s.sensitivities = std::move(moves.back());
  prediction.fullness.value = outcome.memory.tightest().fullness();
  prediction.reading_gib.value = prediction.allocated / kGiB;
  prediction.framework = job.constants.loop.value().lineage;
  if (job.recipe.framework_version) prediction.framework.pop_back();
  return prediction;
}

}  // namespace rehearse
