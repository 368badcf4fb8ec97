#include "analysis/runs/predictor.hpp"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "models/training/uncertainty.hpp"
#include "scenarios/document.hpp"
#include "scenarios/profile_file.hpp"
#include "scenarios/training_result.hpp"
#include "sim/packing.hpp"

namespace rehearse {
namespace {

struct Request {
  Node document;
  Profile profile;
  Predictor::Detail detail = Predictor::Detail::values;
  std::optional<MemoryReading> reading;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(document, profile, detail, reading);
  }
};

/// A figure of unknown kind is compared with reserved memory, which lies between the other two.
Bytes reading_of(const StageMemory& memory, MemoryReading reading) {
  if (reading == MemoryReading::allocated) return memory.allocated();
  return reading == MemoryReading::device ? memory.needed : memory.reserved;
}

void estimate_memory(const Scenario& scenario, const Request& request, Prediction& prediction) {
  TrainingJob job = scenario.job();
  const auto estimate = [&](const auto& of) {
    const auto predict = [&] { return of(memory_of(job, scenario.plan())); };
    const bool sensitive = request.detail == Predictor::Detail::sensitivities;
    return Estimate{predict(), sensitive ? sensitivities(job.constants, Evidence::memory, predict)
                                         : std::vector<Sensitivity>()};
  };
  prediction.fullness =
      estimate([](const MemoryUse& use) { return use.stages[use.tightest_stage()].fullness(); });
  if (!request.reading) return;
  prediction.reading_gib =
      estimate([&](const MemoryUse& use) { return reading_of(use.fullest(), *request.reading) / kGiB; });
}

Prediction predict_here(Request request, const Catalogue& catalogue) {
  if (!request.profile.empty()) add_profile(request.document, write_profile(request.profile));
  const Scenario scenario(std::move(request.document), catalogue);
  const TrainingJob& job = scenario.job();
  TrainingStep step(job, scenario.plan(), Folding::on);
  step.run_alone();
  const Result result = training_result(scenario, step);

  Prediction prediction{
      .status = result.fits() ? Status::ok : Status::does_not_fit,
      .notes = result.notes,
      .step_s = {result["step_s"], {}},
      .low = Seconds(result["step_low_s"]),
      .high = Seconds(result["step_high_s"]),
      .difficulty = uncertainty_of(job, scenario.plan().layout, step.timing().breakdown()).difficulty,
      .allocated = result["peak_memory_gib"] * kGiB,
      .gpu = job.constants.pools.front().gpu.lineage,
      .framework = job.constants.framework.lineage};
  if (result.misfit) prediction.notes.insert(prediction.notes.begin(), *result.misfit);
  if (request.detail == Predictor::Detail::sensitivities)
    prediction.step_s.sensitivities = step.step_sensitivities();
  estimate_memory(scenario, request, prediction);
  return prediction;
}

Prediction predict_on(WorkerPool& workers, const Run& run, const Profile& profile, Predictor::Detail detail) {
  if (run.error) return {.status = Status::invalid, .notes = {*run.error}};
  try {
    const Request request{run.document, profile, detail,
                          run.measured.memory ? std::optional(run.measured.reading) : std::nullopt};
    auto prediction = unpack<Prediction>(workers.call(pack(request)));
    prediction.notes.insert(prediction.notes.end(), run.notes.begin(), run.notes.end());
    return prediction;
  } catch (const InputError& error) {
    return {.status = Status::invalid, .notes = {error.what()}};
  } catch (const SimulationError& error) {
    return {.status = Status::error, .notes = {error.what()}};
  }
}

}  // namespace

Predictor::Predictor(const Catalogue& catalogue, int jobs)
    : workers_(jobs > 0 ? jobs : tbb::info::default_concurrency(), [&catalogue](const std::string& request) {
        return pack(predict_here(unpack<Request>(request), catalogue));
      }) {}

std::vector<Prediction> Predictor::predict(const std::vector<const Run*>& runs, const Profile& profile,
                                           Detail detail) {
  std::vector<Prediction> predictions(runs.size());
  tbb::task_arena(std::min(workers_.size(), tbb::info::default_concurrency())).execute([&] {
    tbb::parallel_for(
        std::size_t{0}, runs.size(),
        [&](std::size_t index) { predictions[index] = predict_on(workers_, *runs[index], profile, detail); },
        tbb::simple_partitioner());
  });
  return predictions;
}

std::vector<const Run*> addresses_of(const std::vector<Run>& runs) {
  std::vector<const Run*> addresses(runs.size());
  std::ranges::transform(runs, addresses.begin(), [](const Run& run) { return &run; });
  return addresses;
}

}  // namespace rehearse
