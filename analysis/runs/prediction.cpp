#include "analysis/runs/prediction.hpp"

#include "models/training/uncertainty.hpp"
#include "scenarios/training/result.hpp"
#include "scenarios/training/workload.hpp"

namespace rehearse {
namespace {

/// A figure of unknown kind is compared with reserved memory, which lies between the other two.
Bytes reading_of(const StageMemory& memory, MemoryReading reading) {
  if (reading == MemoryReading::allocated) return memory.allocated();
  return reading == MemoryReading::device ? memory.needed : memory.reserved;
}

void estimate_memory(const Scenario& scenario, Detail detail, std::optional<MemoryReading> reading,
                     Prediction& prediction) {
  TrainingJob job = scenario.as<TrainingWorkload>().job;
  const auto estimate = [&](const auto& of) {
    const auto predict = [&] { return of(memory_of(job, scenario.as<TrainingWorkload>().plan)); };
    return Estimate{predict(), detail != Detail::values
                                   ? sensitivities(job.constants, Evidence::memory, predict)
                                   : std::vector<Sensitivity>()};
  };
  prediction.fullness =
      estimate([](const MemoryUse& use) { return use.stages[use.tightest_stage()].fullness(); });
  if (reading)
    prediction.reading_gib =
        estimate([&](const MemoryUse& use) { return reading_of(use.fullest, *reading) / kGiB; });
}

}  // namespace

Prediction prediction_of(const Result& result) {
  Prediction prediction{.status = result.fits() ? Status::ok : Status::does_not_fit,
                        .notes = result.notes,
                        .step_s = {result["step_s"], {}},
                        .low = Seconds(result["step_low_s"]),
                        .high = Seconds(result["step_high_s"]),
                        .allocated = result["peak_memory_gib"] * kGiB};
  if (result.misfit) prediction.notes.insert(prediction.notes.begin(), result.misfit->reason);
  return prediction;
}

Prediction predict_training(const Scenario& scenario, Detail detail, std::optional<MemoryReading> reading) {
  const TrainingJob& job = scenario.as<TrainingWorkload>().job;
  TrainingStep step(job, scenario.as<TrainingWorkload>().plan, Folding::on);
  step.run_alone();
  Prediction prediction = prediction_of(training_result(scenario, step));
  prediction.difficulty =
      uncertainty_of(job, scenario.as<TrainingWorkload>().plan.layout, step.timing().breakdown()).difficulty;
  prediction.gpu = job.constants.pools.front().gpu.lineage;
  prediction.framework = job.constants.framework.lineage;
  if (detail != Detail::values) prediction.step_s.sensitivities = step.step_sensitivities();
  estimate_memory(scenario, detail, reading, prediction);
  return prediction;
}

}  // namespace rehearse
