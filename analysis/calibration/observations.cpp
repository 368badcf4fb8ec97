#include "analysis/calibration/observations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/runs/serving_accuracy.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

/// A user's runs cannot tell a GPU or a link from the software that uses it, and other software shares those.
bool is_of_hardware(const Sensitivity& constant) {
  return constant.lineage.front() == "gpus.generic" || constant.lineage.front() == "links.generic";
}

Observation observation_of(const Run& run, const char* what, const Estimate& estimate, double measured,
                           double noise) {
  return {.group = run.site() + " " + what,
          .residual = std::log(estimate.value / measured),
          .noise = noise,
          .sensitivities = estimate.sensitivities};
}

/// A stage that is a small part of the step says little. The built-in constants must also allow for what
/// differs between sites.
std::vector<Observation> of_rl_run(const Run& run, const Prediction& prediction, Reach reach) {
  const Measurement& measured = run.measured;
  const double noise = reach == Reach::ancestors ? 0.1 : 0.02;
  std::vector<Observation> all;
  if (measured.step)
    all.push_back(observation_of(run, "time", prediction.step_s, measured.step->value(), noise));
  for (const auto& [stage, time] : measured.stages) {
    const auto index = static_cast<std::size_t>(stage);
    const double share = time / std::max(time, measured.step.value_or(time));
    if (prediction.stages_s[index].value == 0) continue;
    const double own =
        measured.scatter.contains(stage) ? measured.scatter.at(stage) : noise / std::sqrt(share);
    all.push_back(observation_of(run, kStageColumns[index], prediction.stages_s[index], time.value(), own));
  }
  return all;
}

/// The time to the first token is mostly a queue's, which is far noisier than the other two. Where several
/// clients wait for their answers, it also hangs on how they fall into step, and on how many tokens the
/// server sends at once. No row says that, so it stays at its site.
std::vector<Observation> of_serving_run(const Run& run, const Prediction& prediction, Reach reach) {
  const double noise = reach == Reach::ancestors ? 0.08 : 0.03;
  std::vector<Observation> all;
  for (const ServingFigure figure : kServingFigures) {
    const std::optional<std::string> name = measure_of(run, figure);
    if (!name || !prediction.serving.contains(*name)) continue;
    if (figure == ServingFigure::ttft && reach == Reach::ancestors &&
        parse_number(run.cell("concurrency")) > 1)
      continue;
    all.push_back(observation_of(run, name->c_str(), prediction.serving.at(*name),
                                 run.measured.serving.at(*name),
                                 figure == ServingFigure::ttft ? 2.5 * noise : noise));
    if (reach == Reach::own_entries) continue;
    const std::string deployment =
        fmt::format("{} {} {} {}", run.source(), run.cell("engine"), run.cell("gpu"), run.cell("model"));
    all.back().group = deployment + *name;
    all.back().sites = {deployment};
  }
  return all;
}

std::vector<Observation> of_training_run(const Run& run, const Prediction& prediction,
                                         const Prediction& first, Reach reach) {
  const Measurement& measured = run.measured;
  std::vector<Observation> all;
  if (measured.step)
    all.push_back(observation_of(run, "time", prediction.step_s, measured.step->value(), 0.045));
  if (measured.memory) {
    const bool vague = measured.reading == MemoryReading::unknown;
    const double gib = *measured.memory / kGiB;
    if (!vague || std::abs(std::log(first.reading_gib.value / gib)) < std::log(1.4)) {
      all.push_back(observation_of(run, "memory", prediction.reading_gib, gib, vague ? 0.08 : 0.02));
      all.back().of_memory = true;
      // Tensors follow from the frameworks' source. Fitted factors on them lose at sites that are left out.
      if (reach == Reach::ancestors)
        std::erase_if(all.back().sensitivities,
                      [](const Sensitivity& each) { return each.name != "fragmentation"; });
    }
  }
  const bool failed = measured.out_of_memory.value_or(false);
  // Whether a run fitted depends on all that its site has left unsaid, so that too stays at the site.
  if (reach == Reach::own_entries && measured.out_of_memory && (failed || first.fullness.value < 1.15)) {
    // With a margin, so that the verdict does not sit on the edge.
    all.push_back(
        observation_of(run, failed ? "failed" : "finished", prediction.fullness, failed ? 1.02 : 0.98, 0.03));
    all.back().bound = failed ? Observation::Bound::at_least : Observation::Bound::at_most;
    all.back().of_memory = true;
  }
  return all;
}

}  // namespace

std::vector<Observation> observations_of(const Run& run, const Prediction& prediction,
                                         const Prediction& first, Reach reach) {
  std::vector<Observation> all = run.kind() == RunKind::training
                                     ? of_training_run(run, prediction, first, reach)
                                     : (run.is_rl() ? of_rl_run : of_serving_run)(run, prediction, reach);
  for (Observation& observation : all) {
    if (reach == Reach::own_entries) std::erase_if(observation.sensitivities, is_of_hardware);
    if (reach == Reach::ancestors) observation.sites.insert(observation.sites.begin(), run.site());
  }
  return all;
}

}  // namespace rehearse
