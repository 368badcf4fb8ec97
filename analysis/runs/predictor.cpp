#include "analysis/runs/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "scenarios/document.hpp"
#include "scenarios/profile_file.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

/// A figure of unknown kind is compared with reserved memory, which lies between the other two.
std::string estimate_of(MemoryReading reading) {
  return fmt::format("{}_gib",
                     name_of(reading == MemoryReading::unknown ? MemoryReading::reserved : reading));
}

Prediction prediction_of(const Run& run, Simulated simulated) {
  if (!simulated.result) return {.status = simulated.status, .notes = {simulated.reason}};
  Result& result = *simulated.result;
  std::map<std::string, Estimate>& estimates = result.estimates;
  Notes notes = result.misfit ? Notes{result.misfit->reason} : Notes();
  append(notes, result.notes);
  append(notes, run.notes);
  if (run.kind() == RunKind::serving) {
    const auto end_of_range = [&result](const char* name) {
      return Seconds(result.has(name) ? result[name] : 0);
    };
    return {.status = simulated.status,
            .notes = notes,
            .serving = estimates,
            .low = end_of_range("tpot_low_s"),
            .high = end_of_range("tpot_high_s"),
            .errors = result.errors};
  }
  Prediction prediction{.status = simulated.status,
                        .notes = notes,
                        .step_s = estimates.at("step_s"),
                        .low = Seconds(result["step_low_s"]),
                        .high = Seconds(result["step_high_s"]),
                        .errors = result.errors,
                        .allocated = result["peak_memory_gib"] * kGiB,
                        .fullness = estimates.at("fullness")};
  if (run.measured.memory) prediction.reading_gib = estimates.at(estimate_of(run.measured.reading));
  for (const char* stage : kStageColumns) {
    if (estimates.contains(stage)) prediction.stages_s.push_back(estimates.at(stage));
  }
  return prediction;
}

/// Lengths that had to be guessed can be wrong by a factor of three.
void widen_for_guessed_lengths(const Run& run, Prediction& prediction) {
  constexpr double kFactor = 2;
  if (!run.is_rl() || run.has_lengths) return;
  prediction.low = prediction.low / kFactor;
  prediction.high = prediction.high * kFactor;
}

// A table may give an engine too little memory for us, and still gets a time: that with the most it could
// have.
Prediction predict_on(Simulator& simulator, const Run& run, const std::optional<Node>& profile,
                      Detail detail) {
  if (run.error) return {.status = Status::invalid, .notes = {*run.error}};
  Node document = run.document;
  if (profile) add_profile(document, *profile);
  const SimulationOptions options{.advice = false, .estimates = detail};
  const Simulated first = simulator.simulate(document, {}, options);
  const bool retries = first.cause == InputError::Cause::too_little_memory &&
                       find_path(document, "rl.rollout.gpu_mem_util") != nullptr;
  Prediction prediction = prediction_of(
      run, retries ? simulator.simulate(document, {"rl.rollout.gpu_mem_util=null"}, options) : first);
  if (retries && prediction.simulated()) {
    prediction.status = Status::does_not_fit;
    prediction.notes.insert(prediction.notes.begin(), first.reason);
  }
  widen_for_guessed_lengths(run, prediction);
  return prediction;
}

}  // namespace

Predictor::Predictor(const Catalogue& catalogue, int jobs, ProgressReport report)
    : simulator_(jobs, std::nullopt, catalogue), report_(std::move(report)) {}

std::vector<Prediction> Predictor::predict(const std::vector<const Run*>& runs, const Profile& profile,
                                           Detail detail) {
  if (runs.empty()) return {};
  progress_.all = std::max(progress_.all, progress_.done + runs.size());
  report_(progress_);
  std::vector<Prediction> predictions(runs.size());
  const std::optional<Node> written = profile.empty() ? std::nullopt : std::optional(write_profile(profile));
  std::mutex reporting;
  simulator_.for_each(runs.size(), [&](std::size_t index) {
    predictions[index] = predict_on(simulator_, *runs[index], written, detail);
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
