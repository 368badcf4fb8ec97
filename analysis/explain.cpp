#include "analysis/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/improvements.hpp"
#include "analysis/resplit.hpp"
#include "models/architecture/weights.hpp"
#include "models/training/compute_shares.hpp"
#include "models/training/step.hpp"
#include "scenarios/jobs/workload.hpp"
#include "scenarios/rl/workload.hpp"
#include "scenarios/simulate.hpp"
#include "scenarios/training/workload.hpp"
#include "sim/append.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

std::optional<Result> simulate_change(const Scenario& scenario, const Change& change) {
  const std::optional<Scenario> changed = try_change(scenario, change);
  return changed ? std::optional(simulate(*changed, {.advice = false})) : std::nullopt;
}

Table losses_of(const Scenario& scenario, const Result& result, std::optional<Seconds> measured) {
  const auto& [job, plan] = scenario.as<TrainingWorkload>();
  const double ideal = result["mfu"] * result["step_s"];
  const double ideal_attention =
      ideal * (3 * forward_flops(job.model, 0, plan.batch.pairs) / model_flops(job, plan.batch));
  Table table{"losses",
              "From peak FLOP/s down to this run",
              {{"time_s", "adds", Unit::seconds}, {"mfu_after", "MFU left", Unit::share}},
              {}};
  double total = 0;
  const auto add = [&](const std::string& name, double seconds) {
    total += seconds;
    if (seconds == 0) return;
    table.row_names.push_back(name);
    table.rows.push_back({seconds, ideal / total});
  };
  const ComputeShares shares = compute_shares(job, plan);
  const double compute = result["breakdown_s.compute"];
  add("the model's work at the 16-bit peak", ideal);
  add("GEMMs at their real rate", compute * shares.matrices - (ideal - ideal_attention));
  add("attention at its real rate", compute * shares.attention - ideal_attention);
  add("norms, activations and the loss", compute * shares.memory_bound);
  for (const Metric& part : result.splits.front().parts) {
    if (part.info.name != "compute") add(part.info.label, part.value);
  }
  if (measured) add("not explained by the model", measured->value() - result["step_s"]);
  return table;
}

/// `columns` are the metrics to show beside the gain.
Table changes_of(const Scenario& scenario, const Result& result, const std::vector<Change>& changes,
                 const std::vector<MetricInfo>& columns, Notes& notes) {
  const double least_gain =
      scenario.is<RlWorkload>() ? 0.01 : 0.002;  // Another order of events moves an RL step too.
  std::vector<std::pair<std::vector<double>, std::string>> gains;
  std::vector<std::string> too_large;
  for (const Change& change : changes) {
    const std::optional<Result> changed = simulate_change(scenario, change);
    const double gain = changed ? 1 - (*changed)["step_s"] / result["step_s"] : 0;
    if (gain < least_gain) continue;
    if (!changed->fits()) {
      too_large.push_back(change.settings.front());
      continue;
    }
    std::vector<double>& row = gains.emplace_back(std::vector{gain}, change.arguments()).first;
    for (const MetricInfo& column : columns) row.push_back((*changed)[column.name]);
  }
  std::ranges::sort(gains, std::greater());
  Table table{"changes", "Single changes that fit, by simulated gain", {{"gain", "saves", Unit::share}}, {}};
  append(table.columns, columns);
  for (auto& [row, name] : gains) {
    table.rows.push_back(std::move(row));
    table.row_names.push_back(std::move(name));
  }
  if (gains.empty()) notes.emplace_back("No single change that fits is faster.");
  if (!too_large.empty())
    notes.push_back(fmt::format("Faster, but would not fit: {}.", fmt::join(too_large, ", ")));
  return table;
}

/// Single faults, each of the size that would explain the measurement alone.
std::vector<std::string> possible_faults(const Scenario& scenario, const Result& result, Seconds measured) {
  const double kernels =
      result["breakdown_s.compute"] + result["breakdown_s.recompute"] + result["breakdown_s.pipeline_bubble"];
  std::vector<std::string> faults{
      fmt::format("one GPU at about {:.0f}% of its speed (throttling)",
                  100 * kernels / (kernels + measured.value() - result["step_s"])),
      fmt::format(
          "an input pipeline that delivers {} tokens/s",
          readable(std::round(scenario.as<TrainingWorkload>().plan.batch.tokens / measured.value())))};
  for (int divisor = 2; divisor <= 128; divisor *= 2) {
    const std::optional<Result> slowed = simulate_change(scenario, scaled_network(scenario, 1.0 / divisor));
    if (!slowed || (*slowed)["step_s"] < measured.value()) continue;
    faults.push_back(fmt::format("a network at {} to 1/{} of its rate (a bad link, or TCP in place of RDMA)",
                                 divisor == 2 ? "all" : fmt::format("1/{}", divisor / 2), divisor));
    break;
  }
  return faults;
}

std::string gap_of(const Result& result, Seconds measured) {
  const double step = result["step_s"];
  return fmt::format("The measured step is {} ({:.0f}%) {} than predicted",
                     readable(Seconds(std::abs(measured.value() - step))),
                     100 * std::abs(measured.value() / step - 1),
                     measured.value() > step ? "longer" : "shorter");
}

std::string verdict_on_rl(const Result& result, Seconds measured) {
  const bool within = measured.value() >= result["step_low_s"] && measured.value() <= result["step_high_s"];
  return gap_of(result, measured) + (within ? ", which is within the model's range."
                                            : ", which is outside the model's range. Check the response "
                                              "lengths first, and that the measurement has "
                                              "no checkpoint in it. Then compare the phases with the run's "
                                              "log, and calibrate on that log.");
}

std::string verdict_on(const Scenario& scenario, const Result& result, Seconds measured) {
  const double step = result["step_s"];
  const std::string gap = gap_of(result, measured);

  // In widths of the 80% range; two of them are exceeded once in 200 runs.
  const double distance = std::log(measured.value() / step) / std::log(result["step_high_s"] / step);
  const auto& [job, plan] = scenario.as<TrainingWorkload>();
  const Gpu& gpu = job.cluster.pools[plan.layout.worker(0, 0).pool].gpu;
  if (result["mfu"] * step / measured.value() >
      gpu.peak(job.recipe.precision).value_or(gpu.fp16) / gpu.fp16) {
    return gap +
           ", which is beyond the GPUs' peak. Check its unit, and the scenario's batch, model and GPUs.";
  }
  if (std::abs(distance) <= 1) return gap + ", which is within the model's range.";
  if (distance < 0)
    return gap +
           ". Check that the scenario has the run's precision, batch, kernels and overlap; if it has, "
           "calibrate on the run.";
  if (distance < 2)
    return gap +
           ". One healthy run in ten is beyond the range, so first check the scenario against the run's "
           "settings.";
  return fmt::format(
      "{}, far beyond the model's range. If the scenario has the run's settings, this points to a fault. Any "
      "one of these would explain it:\n  {}",
      gap, fmt::join(possible_faults(scenario, result, measured), "\n  "));
}

void explain_training(const Scenario& scenario, std::optional<Seconds> measured, Result& result) {
  const Table losses = losses_of(scenario, result, measured);
  const Table changes = changes_of(
      scenario, result, possible_improvements(scenario),
      {{"step_s", "step", Unit::seconds}, {"mfu", "MFU", Unit::share}, {"peak_memory_gib", "GiB", Unit::gib}},
      result.notes);
  if (measured) {
    result.findings.push_back(verdict_on(scenario, result, *measured));
    result.metrics.push_back({{"measured_mfu", "Measured MFU", Unit::share},
                              result["mfu"] * result["step_s"] / measured->value()});
  }
  result.splits.clear();
  result.tables = {losses, changes};
}

void explain_rl(const Scenario& scenario, std::optional<Seconds> measured, Result& result) {
  constexpr int kMostSteps = 24;
  const bool shortened = scenario.as<RlWorkload>().job.recipe.steps > kMostSteps;
  const Scenario trial = shortened ? scenario.with({fmt::format("rl.steps={}", kMostSteps)}) : scenario;
  if (shortened) result.notes.push_back(fmt::format("Changes are tried on a run of {} steps.", kMostSteps));
  const Table changes =
      changes_of(trial, shortened ? simulate(trial) : result, possible_rl_improvements(trial),
                 {{"step_s", "step", Unit::seconds},
                  {"gpu_hours", "run", Unit::gpu_hours},
                  {"staleness_max", "staleness", Unit::count},
                  {"length_bias", "length bias", Unit::share}},
                 result.notes);
  for (Split& split : result.splits) split.minor = split.info.unit != Unit::seconds;
  for (Table& table : result.tables) table.minor = table.name != "pools";
  result.tables.push_back(changes);
  explain_resplit(scenario, result);
  if (measured) result.findings.push_back(verdict_on_rl(result, *measured));
}

}  // namespace

Result explain(const Scenario& scenario, std::optional<Seconds> measured) {
  if (scenario.is<QueueWorkload>())
    throw InputError(locate(scenario.document(), "jobs"),
                     "explain is about the step of one job; for jobs, use run and compare");
  if (scenario.is<RlWorkload>() && !scenario.as<RlWorkload>().job.recipe.pipelines.empty())
    throw InputError(locate(scenario.document(), "rl.pipelines"),
                     "explain is about one run; remove this, or use run and compare");
  Result result = simulate(scenario);
  if (measured) {
    result.metrics.push_back({{"measured_s", "Measured step", Unit::seconds}, measured->value()});
    result.metrics.push_back(
        {{"unexplained_s", "Not explained", Unit::seconds}, measured->value() - result["step_s"]});
  }
  (scenario.is<RlWorkload>() ? explain_rl : explain_training)(scenario, measured, result);
  return result;
}

}  // namespace rehearse
