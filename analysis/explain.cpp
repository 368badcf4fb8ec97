#include "analysis/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/improvements.hpp"
#include "models/training/compute_shares.hpp"
#include "models/training/step.hpp"
#include "models/transformer/weights.hpp"
#include "scenarios/simulate.hpp"
#include "sim/quantity_text.hpp"

namespace rehearse {
namespace {

std::optional<Result> simulate_change(const Scenario& scenario, const Change& change) {
  const std::optional<Scenario> changed = try_change(scenario, change);
  return changed ? std::optional(simulate(*changed, {.advice = false})) : std::nullopt;
}

Table losses_of(const Scenario& scenario, const Result& result, std::optional<Seconds> measured) {
  const TrainingJob& job = scenario.job();
  const double ideal = result["mfu"] * result["step_s"];
  const double ideal_attention = ideal * (3 * forward_flops(job.model, 0, scenario.plan().batch.pairs) /
                                          model_flops(job, scenario.plan().batch));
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
  const ComputeShares shares = compute_shares(job, scenario.plan());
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

Table changes_of(const Scenario& scenario, const Result& result, Notes& notes) {
  constexpr double kLeastGain = 0.002;
  std::vector<std::pair<std::vector<double>, std::string>> gains;
  std::vector<std::string> too_large;
  for (const Change& change : possible_improvements(scenario)) {
    const std::optional<Result> changed = simulate_change(scenario, change);
    if (!changed) continue;
    const double gain = 1 - (*changed)["step_s"] / result["step_s"];
    if (gain < kLeastGain) continue;
    if (changed->fits())
      gains.push_back({{gain, (*changed)["step_s"], (*changed)["mfu"], (*changed)["peak_memory_gib"]},
                       change.arguments()});
    if (!changed->fits()) too_large.push_back(change.settings.front());
  }
  std::ranges::sort(gains, std::greater());
  Table table{"changes",
              "Single changes that fit, by simulated gain",
              {{"gain", "saves", Unit::share},
               {"step_s", "step", Unit::seconds},
               {"mfu", "MFU", Unit::share},
               {"peak_memory_gib", "GiB", Unit::gib}},
              {}};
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
      fmt::format("an input pipeline that delivers {} tokens/s",
                  readable(std::round(scenario.plan().batch.tokens / measured.value())))};
  for (int divisor = 2; divisor <= 128; divisor *= 2) {
    const std::optional<Result> slowed = simulate_change(scenario, scaled_network(scenario, 1.0 / divisor));
    if (!slowed || (*slowed)["step_s"] < measured.value()) continue;
    faults.push_back(fmt::format("a network at {} to 1/{} of its rate (a bad link, or TCP in place of RDMA)",
                                 divisor == 2 ? "all" : fmt::format("1/{}", divisor / 2), divisor));
    break;
  }
  return faults;
}

std::string verdict_on(const Scenario& scenario, const Result& result, Seconds measured) {
  const double step = result["step_s"];
  const std::string gap = fmt::format("The measured step is {} ({:.0f}%) {} than predicted",
                                      readable(Seconds(std::abs(measured.value() - step))),
                                      100 * std::abs(measured.value() / step - 1),
                                      measured.value() > step ? "longer" : "shorter");
  // In widths of the 80% range; two of them are exceeded once in 200 runs.
  const double distance = std::log(measured.value() / step) / std::log(result["step_high_s"] / step);
  const Gpu& gpu = scenario.job().cluster.pools[pace_pool(scenario.job(), scenario.plan().layout, 0, 0)].gpu;
  if (result["mfu"] * step / measured.value() >
      gpu.peak(scenario.job().recipe.precision).value_or(gpu.fp16) / gpu.fp16) {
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

}  // namespace

Result explain(const Scenario& scenario, std::optional<Seconds> measured) {
  const Result simulated = simulate(scenario);
  Result result = simulated;
  result.splits.clear();
  result.tables = {losses_of(scenario, simulated, measured), changes_of(scenario, simulated, result.notes)};
  if (!measured) return result;
  const double remainder = measured->value() - simulated["step_s"];
  result.metrics.push_back({{"measured_s", "Measured step", Unit::seconds}, measured->value()});
  result.metrics.push_back({{"measured_mfu", "Measured MFU", Unit::share},
                            simulated["mfu"] * simulated["step_s"] / measured->value()});
  result.metrics.push_back({{"unexplained_s", "Not explained", Unit::seconds}, remainder});
  result.findings.push_back(verdict_on(scenario, simulated, *measured));
  return result;
}

}  // namespace rehearse
