#include <fmt/format.h>

#include "scenarios/explanation.hpp"
#include "scenarios/rl/improvements.hpp"
#include "scenarios/rl/resplit.hpp"
#include "scenarios/rl/workload.hpp"
#include "scenarios/simulate.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

std::string verdict_on_rl(const Result& result, Seconds measured) {
  const bool within = measured.value() >= result["step_low_s"] && measured.value() <= result["step_high_s"];
  return gap_of(result, measured) + (within ? ", which is within the model's range."
                                            : ", which is outside the model's range. Check the response "
                                              "lengths first, and that the measurement has "
                                              "no checkpoint in it. Then compare the phases with the run's "
                                              "log, and calibrate on that log.");
}

/// Enough steps for every change to fill its pipeline and settle, and no more than that needs.
int trial_steps(const RlRecipe& recipe) {
  constexpr int kPeriods = 6;
  constexpr int kLeastSteps = 8;
  constexpr int kMostSteps = 24;
  const int least = std::clamp(kPeriods * recipe.period(), kLeastSteps, 4 * kMostSteps);
  return std::clamp(recipe.steps, least, std::max(least, kMostSteps));
}

Table settled_changes(const Scenario& scenario, const RlRecipe& recipe, Result& result) {
  constexpr double kLeastGain = 0.01;  // Another order of events moves a step by less.
  const int steps = trial_steps(recipe);
  const std::optional<Scenario> other =
      steps == recipe.steps ? std::nullopt : try_change(scenario, {{fmt::format("rl.steps={}", steps)}});
  const Scenario& trial = other ? *other : scenario;
  const Result unchanged = other ? simulate(trial) : result;
  std::vector<MetricInfo> columns{
      {"step_s", "step", Unit::seconds},           {"duration_s", "run", Unit::seconds},
      {"gpu_hours", "GPU time", Unit::gpu_hours},  {"cost_usd", "cost", Unit::usd},
      {"staleness_max", "staleness", Unit::count}, {"length_bias", "length bias", Unit::share}};
  std::erase_if(columns, [&](const MetricInfo& column) { return !unchanged.has(column.name); });
  if (other)
    result.notes.push_back(
        fmt::format("Changes are tried on a run of {} steps. Unchanged, it takes {} a step, {} in all, and "
                    "{} GPU-hours{}.",
                    steps, readable(Seconds(unchanged["step_s"])), readable(Seconds(unchanged["duration_s"])),
                    readable(unchanged["gpu_hours"]),
                    unchanged.has("cost_usd") ? fmt::format(" (${})", readable(unchanged["cost_usd"])) : ""));
  return changes_of(trial, unchanged, possible_rl_improvements(trial), kLeastGain, columns, result.notes);
}

}  // namespace

Result RlWorkload::explain(const Scenario& scenario, std::optional<Seconds> measured) const {
  if (!job.recipe.pipelines.empty())
    throw InputError(locate(scenario.document(), "rl.pipelines"),
                     "explain is about one run; remove this, or use run and compare");
  Result result = simulate_beside(scenario, measured);
  const Table changes = settled_changes(scenario, job.recipe, result);
  for (Split& split : result.splits) split.minor = split.info.unit != Unit::seconds;
  for (Table& table : result.tables) table.minor = table.name != "pools";
  result.tables.push_back(changes);
  explain_resplit(scenario, result);
  if (measured) result.findings.push_back(verdict_on_rl(result, *measured));
  return result;
}

}  // namespace rehearse
