#include "analysis/runs/predictor.hpp"

#include <algorithm>
#include <mutex>

#include "analysis/simulator.hpp"
#include "scenarios/document.hpp"
#include "scenarios/profile_file.hpp"
#include "sim/process/packing.hpp"

namespace rehearse {
namespace {

struct PredictionRequest {
  Node document;
  Profile profile;
  Detail detail = Detail::values;
  std::optional<MemoryReading> reading;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(document, profile, detail, reading);
  }
};

// A table may give an engine too little memory for us, and still gets a time: that with the most it could
// have.
Prediction predict_rl_row(Node document, const Catalogue& catalogue, Detail detail) {
  try {
    return predict_rl(Scenario(document, catalogue), detail);
  } catch (const InputError& error) {
    if (error.cause() != InputError::Cause::too_little_memory ||
        find_path(document, "rl.rollout.gpu_mem_util") == nullptr)
      throw;
    document.find("rl")->find("rollout")->erase("gpu_mem_util");
    Prediction prediction = predict_rl(Scenario(std::move(document), catalogue), detail);
    prediction.status = Status::does_not_fit;
    prediction.notes.insert(prediction.notes.begin(), error.what());
    return prediction;
  }
}

Prediction predict_here(PredictionRequest request, const Catalogue& catalogue) {
  if (!request.profile.empty()) add_profile(request.document, write_profile(request.profile));
  if (request.document.find("rl") != nullptr)
    return predict_rl_row(std::move(request.document), catalogue, request.detail);
  return predict_training(Scenario(std::move(request.document), catalogue), request.detail, request.reading);
}

/// Lengths that had to be guessed can be wrong by a factor of three.
void widen_for_guessed_lengths(const Run& run, Prediction& prediction) {
  constexpr double kFactor = 2;
  if (!run.is_rl() || run.from_log || run.cells.contains("response_len_mean")) return;
  prediction.low = prediction.low / kFactor;
  prediction.high = prediction.high * kFactor;
}

Prediction predict_on(WorkerPool& workers, const Run& run, const Profile& profile, Detail detail) {
  if (run.error) return {.status = Status::invalid, .notes = {*run.error}};
  try {
    const PredictionRequest request{run.document, profile, detail,
                                    run.measured.memory ? std::optional(run.measured.reading) : std::nullopt};
    auto prediction = unpack<Prediction>(workers.call(pack(request)));
    prediction.notes.insert(prediction.notes.end(), run.notes.begin(), run.notes.end());
    widen_for_guessed_lengths(run, prediction);
    return prediction;
  } catch (const InputError& error) {
    return {.status = Status::invalid, .notes = {error.what()}};
  } catch (const SimulationError& error) {
    return {.status = Status::error, .notes = {error.what()}};
  }
}

}  // namespace

Predictor::Predictor(const Catalogue& catalogue, int jobs, ProgressReport report)
    : workers_(start_workers(jobs,
                             [&catalogue](const std::string& request) {
                               return pack(predict_here(unpack<PredictionRequest>(request), catalogue));
                             })),
      report_(std::move(report)) {}

std::vector<Prediction> Predictor::predict(const std::vector<const Run*>& runs, const Profile& profile,
                                           Detail detail) {
  if (runs.empty()) return {};
  progress_.all = std::max(progress_.all, progress_.done + runs.size());
  report_(progress_);
  std::vector<Prediction> predictions(runs.size());
  std::mutex reporting;
  for_each_on_threads(workers_.size(), runs.size(), [&](std::size_t index) {
    predictions[index] = predict_on(workers_, *runs[index], profile, detail);
    const std::scoped_lock lock(reporting);
    ++progress_.done;
    report_(progress_);
  });
  return predictions;
}

std::vector<const Run*> addresses_of(const std::vector<Run>& runs) {
  std::vector<const Run*> addresses(runs.size());
  std::ranges::transform(runs, addresses.begin(), [](const Run& run) { return &run; });
  return addresses;
}

}  // namespace rehearse
