#include "scenarios/rl/resplit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "scenarios/rl/improvements.hpp"
#include "scenarios/rl/workload.hpp"
#include "scenarios/simulate.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

constexpr int kParts = 6;
constexpr int kStepsOfAPart = 12;  // Whole periods, for each staleness up to 3.

struct SplitTimes {
  std::string name;
  std::vector<double> step_s;  // The mean in each part.

  [[nodiscard]] double sum(int from, int to) const {
    return std::accumulate(step_s.begin() + from, step_s.begin() + to, 0.0);
  }
};

std::vector<double> means_by_part(const Result& result) {
  const Table& steps = *std::ranges::find(result.tables, "steps", &Table::name);
  const auto column = std::ranges::find(steps.columns, "step_s", &MetricInfo::name) - steps.columns.begin();
  std::vector<double> means(kParts);
  for (std::size_t step = 0; step < steps.rows.size(); ++step)
    means.at(step / kStepsOfAPart) += steps.rows[step][column] / kStepsOfAPart;
  return means;
}

/// Of the splits that fit until the end.
std::vector<SplitTimes> time_splits(const Scenario& scenario) {
  std::vector<SplitTimes> splits;
  for (const auto& [trainers, generators] : other_splits(scenario, {-3, -2, -1, 0, 1, 2, 3})) {
    const std::optional<Scenario> trial = try_change(
        scenario,
        {{fmt::format("rl.steps={}", kParts * kStepsOfAPart),
          fmt::format("rl.sampled_steps={}", kParts * kStepsOfAPart),
          fmt::format("rl.train.gpus={}", trainers), fmt::format("rl.rollout.gpus={}", generators)}});
    if (!trial) continue;
    if (const Result result = simulate(*trial, {.advice = false}); result.fits())
      splits.push_back({fmt::format("{} train, {} generate", trainers, generators), means_by_part(result)});
  }
  return splits;
}

const SplitTimes& fastest(const std::vector<SplitTimes>& splits, int from, int to) {
  return *std::ranges::min_element(splits, {}, [=](const SplitTimes& each) { return each.sum(from, to); });
}

std::string describe_restart(const std::vector<SplitTimes>& splits, int steps) {
  constexpr double kLeastGain = 0.02;  // Below it, the order of events decides.
  const auto with_change_at = [&splits](int part) {
    return fastest(splits, 0, part).sum(0, part) + fastest(splits, part, kParts).sum(part, kParts);
  };
  int best = 0;
  for (int part = 1; part < kParts; ++part) best = with_change_at(part) < with_change_at(best) ? part : best;
  const double saved = with_change_at(0) - with_change_at(best);
  const std::string text =
      fmt::format("As responses grow, the best single split is {}.", fastest(splits, 0, kParts).name);
  if (saved < kLeastGain * with_change_at(0))
    return text + " No change of split saves 2% of the run, so none is worth a restart.";
  return text +
         fmt::format(
             " Starting with {}, and changing to {} at about step {}, saves {} ({:.0f}%): a restart is "
             "worth it if it takes less.",
             fastest(splits, 0, best).name, fastest(splits, best, kParts).name, steps * best / kParts,
             readable(Seconds(saved * steps / kParts)), 100 * saved / with_change_at(0));
}

Table table_of(const std::vector<SplitTimes>& splits, int steps) {
  Table table{"splits", "Step time of each split that fits, as responses grow"};
  for (int part = 1; part <= kParts; ++part)
    table.columns.push_back(
        {fmt::format("part_{}_s", part), fmt::format("to step {}", steps * part / kParts), Unit::seconds});
  for (const SplitTimes& split : splits) {
    table.row_names.push_back(split.name);
    table.rows.push_back(split.step_s);
  }
  return table;
}

}  // namespace

void explain_resplit(const Scenario& scenario, Result& result) {
  const RlRecipe& recipe = scenario.as<RlWorkload>().job.recipe;
  if (!recipe.response_tokens.final_mean || recipe.steps < kParts || recipe.budget.gpu_hours ||
      recipe.moves_gpus())
    return;
  const std::vector<SplitTimes> splits = time_splits(scenario);
  if (splits.empty()) return;
  result.findings.push_back(describe_restart(splits, recipe.steps));
  result.tables.push_back(table_of(splits, recipe.steps));
  result.notes.push_back(fmt::format("Splits are timed on a run of {} steps, whose responses grow as far.",
                                     kParts * kStepsOfAPart));
}

}  // namespace rehearse
