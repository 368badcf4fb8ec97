#include "analysis/calibration/run_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/calibration/observations.hpp"
#include "analysis/runs/serving_accuracy.hpp"
#include "models/training/uncertainty.hpp"

namespace rehearse {
namespace {

constexpr double kLeastError = 0.01;

// A source's runs share its cluster and its software. Where constants must carry over to other sites, they
// are worth fewer independent runs than where they serve that site alone. RL's sites differ most.
constexpr double kRunsInASource = 7;
constexpr double kRlRunsInAGroup = 2;
constexpr double kServingRunsInADeployment = 8;
constexpr double kRunsOfAUser = 20;

// Steps of one log, or runs at one site, say little about other settings and other sites.
constexpr double kLeastErrorAtASite = 0.06;
constexpr double kLeastRlError = 0.15;

/// RL runs say too little about the training frameworks from which their trainers descend.
FitRules rules_for(const Profile& start, Reach reach, RunKind kind) {
  if (reach == Reach::own_entries) return {start, reach, kRunsOfAUser};
  if (kind != RunKind::rl)
    return {start, reach, kind == RunKind::serving ? kServingRunsInADeployment : kRunsInASource};
  FitRules rules{start, reach, kRlRunsInAGroup};
  for (const auto& [entry, values] : start) {
    if (entry.starts_with("frameworks.") && values.contains("error")) rules.frozen.insert(entry);
  }
  return rules;
}

/// Whether a run's framework and GPU are still measured once all runs with its value of `column` are left
/// out.
bool stays_known(const Run& run, const std::vector<const Run*>& runs, const std::string& column) {
  const auto shared_elsewhere = [&](const std::string& trait) {
    return std::ranges::any_of(runs, [&](const Run* other) {
      return other->cell(column) != run.cell(column) && other->cell(trait) == run.cell(trait);
    });
  };
  return column.empty() || (shared_elsewhere("framework") && shared_elsewhere("gpu"));
}

std::vector<int> folds_of(const std::vector<const Run*>& runs, const std::string& column) {
  const int most = column.empty() ? 12 : 20;
  std::map<std::string, int> values;
  std::vector<int> folds;
  for (const Run* run : runs) {
    const std::string value = column.empty() ? std::to_string(folds.size()) : run->cell(column);
    folds.push_back(values.try_emplace(value, static_cast<int>(values.size()) % most).first->second);
  }
  return folds;
}

/// A user's runs come from one site, so leaving runs out shows their error. The built-in constants meet new
/// models and new sites, and must also say what an unknown framework costs.
std::vector<std::string> error_columns(Reach reach) {
  if (reach == Reach::ancestors) return {"model", "source", "framework"};
  return {""};
}

/// Errors of held-out runs, each over its run's difficulty, by source.
class ErrorSample {
 public:
  void add(const Run& run, const Prediction& prediction, const std::string& trial) {
    if (!run.measured.step || !prediction.simulated()) return;
    add(run.source() + trial,
        std::log(prediction.step_s.value / run.measured.step->value()) / prediction.difficulty);
  }

  void add(const std::string& source, double residual) { by_source_[source].push_back(std::abs(residual)); }

  /// The deviation at which the range holds 80% of them, with sources weighted equally. Few runs cannot show
  /// it.
  [[nodiscard]] std::optional<double> deviation() const {
    constexpr std::size_t kFewestRuns = 5;
    std::vector<std::pair<double, double>> weighted;
    for (const auto& [source, errors] : by_source_) {
      for (const double error : errors)
        weighted.emplace_back(error, 1.0 / static_cast<double>(errors.size() * by_source_.size()));
    }
    if (weighted.size() < kFewestRuns) return std::nullopt;
    std::ranges::sort(weighted);
    // A new run falls below the k-th of n errors with chance k / (n + 1).
    double wanted = 0.8 * (1 + 1.0 / static_cast<double>(weighted.size()));
    const auto enough = std::find_if(weighted.begin(), weighted.end() - 1,
                                     [&](const auto& entry) { return (wanted -= entry.second) <= 0; });
    return std::max(kLeastError, enough->first / kRangeDeviations);
  }

 private:
  std::map<std::string, std::vector<double>> by_source_;
};

}  // namespace

RunFit::RunFit(Predictor& predictor, std::vector<const Run*> runs, const Profile& base, Profile changes,
               Reach reach)
    : predictor_(predictor),
      runs_(std::move(runs)),
      changes_(std::move(changes)),
      start_(overlaid(base, changes_)),
      rules_(rules_for(start_, reach, runs_.front()->kind())) {
  fitted_ = fit(rules_, [this](const Profile& trial) { return observe(trial); });
  predictor_.forgo((kMostObservingPasses - passes_) * runs_.size());
  const RunKind kind = runs_.front()->kind();
  if (kind == RunKind::training) fit_errors();
  if (kind == RunKind::rl) fit_rl_errors();
  if (kind == RunKind::serving) fit_serving_errors();
}

std::size_t RunFit::most_passes(Reach reach) { return kMostObservingPasses + error_columns(reach).size(); }

std::vector<Observation> RunFit::observe(const Profile& changes) {
  // Each sensitivity of a serving run costs a simulation, and they change slowly.
  constexpr int kPassesForSensitivities = 5;
  const bool reuses = runs_.front()->kind() == RunKind::serving && passes_ % kPassesForSensitivities != 0;
  const Detail detail =
      rules_.reach == Reach::ancestors ? Detail::shared_sensitivities : Detail::sensitivities;
  std::vector<Prediction> before = std::exchange(
      latest_, predictor_.predict(runs_, overlaid(changes_, changes), reuses ? Detail::values : detail));
  for (std::size_t index = 0; reuses && index < runs_.size(); ++index) {
    for (auto& [name, estimate] : latest_[index].serving)
      estimate.sensitivities = std::move(before[index].serving[name].sensitivities);
  }
  ++passes_;
  if (first_.empty()) first_ = latest_;
  run_of_.clear();
  std::vector<Observation> all;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    if (!latest_[index].simulated()) throw SimulationError(latest_[index].notes.front());
    // Runs cannot tell a slow link from a framework that uses it badly, so a benchmark of the link has the
    // last word.
    std::erase_if(latest_[index].step_s.sensitivities, [this](const Sensitivity& constant) {
      const auto entry = changes_.find(constant.lineage.back());
      return entry != changes_.end() && entry->first.starts_with("links.") &&
             entry->second.contains(constant.name);
    });
    std::ranges::move(observations_of(*runs_[index], latest_[index], first_[index], rules_.reach),
                      std::back_inserter(all));
    run_of_.resize(all.size(), index);
  }
  return all;
}

void RunFit::fit_errors() {
  ErrorSample known;
  ErrorSample unknown;
  for (const std::string& column : error_columns(rules_.reach)) {
    const std::vector<Prediction> held_out = cross_validate(column);
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      const Run& run = *runs_[index];
      if (column == "framework") unknown.add(run, held_out[index], column);
      if (stays_known(run, runs_, column)) known.add(run, held_out[index], column);
    }
  }
  known_error_ = known.deviation();
  unknown_error_ = unknown.deviation();
}

// RL frameworks differ too much to share an error.
void RunFit::fit_rl_errors() {
  const bool shared = rules_.reach == Reach::ancestors;
  const std::vector<Prediction> held_out = cross_validate(shared ? "group" : "");
  std::map<std::string, ErrorSample> samples;
  for (std::size_t index = 0; index < runs_.size(); ++index)
    samples[latest_[index].framework.back()].add(*runs_[index], held_out[index], "");
  for (const auto& [entry, sample] : samples) {
    if (const std::optional<double> error = sample.deviation())
      own_errors_[entry]["error"] = std::max(*error, shared ? kLeastRlError : kLeastErrorAtASite);
  }
}

// Too few sources have each engine for it to have errors of its own. Where a source gives no time per token,
// its throughput stands in.
void RunFit::fit_serving_errors() {
  const std::vector<Prediction> held_out = cross_validate(rules_.reach == Reach::ancestors ? "source" : "");
  std::map<std::string, ErrorSample> samples;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const auto ratio = [&](ServingFigure figure) { return ratio_of(*runs_[index], held_out[index], figure); };
    const std::optional<double> speed =
        ratio(ServingFigure::tpot) ? ratio(ServingFigure::tpot) : ratio(ServingFigure::throughput);
    if (speed) samples["error"].add(runs_[index]->source(), std::log(*speed));
    if (const std::optional<double> ttft = ratio(ServingFigure::ttft))
      samples["ttft_error"].add(runs_[index]->source(), std::log(*ttft));
  }
  for (const auto& [name, sample] : samples) {
    const std::optional<double> error = sample.deviation();
    for (std::size_t index = 0; error && index < runs_.size(); ++index)
      own_errors_[latest_[index].framework.back()][name] = std::max(*error, kLeastErrorAtASite);
  }
}

/// Only an entry with measured runs has an error of its own, which is how results know that it has them.
Profile RunFit::profile_of(const Profile& fitted, const std::vector<bool>& used) const {
  Profile profile = overlaid(overlaid(changes_, fitted), own_errors_);
  if (unknown_error_) profile["frameworks.generic"]["error"] = *unknown_error_;
  for (std::size_t index = 0; known_error_ && index < runs_.size(); ++index) {
    if (!used[index] || !runs_[index]->measured.step) continue;
    profile[latest_[index].gpu.back()]["error"] = kLeastError;
    profile[latest_[index].framework.back()]["error"] = *known_error_;
  }
  return profile;
}

Profile RunFit::profile() const { return profile_of(fitted_.changes, std::vector(runs_.size(), true)); }

double RunFit::median_error() const {
  std::vector<double> errors;
  for (const Observation& observation : fitted_.observations) {
    if (!observation.of_memory) errors.push_back(std::abs(std::expm1(observation.residual)));
  }
  std::ranges::sort(errors);
  return errors.empty() ? 0 : errors[(errors.size() - 1) / 2];
}

// Each fold is solved on the final linearisation of the other runs, and its own runs are then simulated.
std::vector<Prediction> RunFit::cross_validate(const std::string& column) const {
  constexpr double kUnlimited = 3;
  const std::vector<int> folds = folds_of(runs_, column);
  std::vector<Prediction> predictions(runs_.size());
  for (int fold = 0; fold <= std::ranges::max(folds); ++fold) {
    std::vector<bool> used;
    std::vector<const Run*> held_out;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      used.push_back(folds[index] != fold);
      if (!used.back()) held_out.push_back(runs_[index]);
    }
    Linearisation others{fitted_.changes, {}};
    for (std::size_t index = 0; index < run_of_.size(); ++index) {
      if (used[run_of_[index]]) others.observations.push_back(fitted_.observations[index]);
    }
    std::vector<Prediction> simulated =
        predictor_.predict(held_out, profile_of(solve(rules_, others, kUnlimited), used));
    for (std::size_t index = 0, next = 0; index < runs_.size(); ++index) {
      if (!used[index]) predictions[index] = std::move(simulated[next++]);
    }
  }
  return predictions;
}

}  // namespace rehearse
