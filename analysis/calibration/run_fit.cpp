#include "analysis/calibration/run_fit.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/calibration/observations.hpp"
#include "analysis/calibration/range_fit.hpp"
#include "analysis/statistics.hpp"
#include "models/cost/uncertainty.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

// A site's runs share more than its effects, so where constants must carry over to other sites, they count as
// a few. Outside RL, sites differ from each other more than what they share differs from the priors. RL runs
// say too little about the training frameworks from which their trainers descend.
FitRules rules_for(const Profile& start, Reach reach, RunKind kind) {
  FitRules rules{.start = start, .reach = reach};
  if (reach == Reach::own_entries) return rules;
  if (kind == RunKind::serving) rules.group_weight = 8;
  rules.site_spread = kind == RunKind::rl ? 1 : 2;
  rules.shared_spread = kind == RunKind::rl ? 1 : 0.5;
  rules.least_effect = 0.005;
  if (kind != RunKind::rl) return rules;
  rules.frozen = {"frameworks.generic"};
  for (const std::string& name : standard_catalogue().names(Shelf::frameworks)) {
    if (start.runs.measured.contains("training") &&
        start.runs.measured.at("training").contains(software_feature(name)))
      rules.frozen.insert("frameworks." + name);
  }
  return rules;
}

/// An entry without constants makes the name of an unknown framework or engine valid.
void declare_software(const Estimate& estimate, Profile& profile) {
  for (const Sensitivity& constant : estimate.sensitivities) {
    const std::string& entry = constant.lineage.back();
    if (entry.starts_with("frameworks.") || entry.starts_with("engines.") || entry.starts_with("rl."))
      profile.try_emplace(entry);
  }
}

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
  fit_range();
}

std::vector<Observation> RunFit::observe(const Profile& changes) {
  // Each sensitivity of a serving or an RL run costs a simulation, and they change slowly, except while a
  // user's RL fit takes its first, long steps.
  const bool shared = rules_.reach == Reach::ancestors;
  const RunKind kind = runs_.front()->kind();
  const bool reuses =
      kind == RunKind::rl && !shared ? passes_ > 2 : kind != RunKind::training && passes_ % 5 != 0;
  const Detail detail = shared ? Detail::shared_sensitivities : Detail::sensitivities;
  std::vector<Prediction> before = std::exchange(
      latest_, predictor_.predict(runs_, overlaid(changes_, changes), reuses ? Detail::values : detail));
  ++passes_;
  if (first_.empty()) first_ = latest_;
  run_of_.clear();
  std::vector<Observation> all;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    if (!latest_[index].simulated()) throw SimulationError(latest_[index].notes.front());
    if (reuses) latest_[index].take_sensitivities(before[index]);
    append(all, observations_of(*runs_[index], latest_[index], first_[index], rules_.reach));
    run_of_.resize(all.size(), index);
  }
  return all;
}

// A user's runs come from one site, so leaving out runs shows their error. The built-in constants meet new
// sites.
void RunFit::fit_range() {
  const bool shared = rules_.reach == Reach::ancestors;
  const std::vector<Prediction> held_out = predictions(folds(shared ? "site" : ""));
  std::vector<Miss> misses;
  for (std::size_t index = 0; index < runs_.size(); ++index)
    append(misses, misses_of(*runs_[index], held_out[index]));
  range_ = shared ? fit_error_scales(misses) : fit_range_factors(misses);
}

Profile RunFit::profile_of(const Profile& fitted, const std::vector<std::size_t>& left_out) const {
  constexpr std::size_t kMostRunsKept = 64;
  Profile own = overlaid(fitted, range_);
  std::vector<RunTraits> runs;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    if (rules_.reach == Reach::own_entries) {
      declare_software(first_[index].step_s, own);
      for (const auto& [name, estimate] : first_[index].serving) declare_software(estimate, own);
    }
    if (std::ranges::binary_search(left_out, index)) continue;
    for (const Miss& miss : misses_of(*runs_[index], latest_[index])) runs.push_back(miss.error.run);
  }
  if (rules_.reach == Reach::own_entries) {
    std::ranges::stable_sort(runs, {}, &RunTraits::figure);
    own.runs.own = evenly_thinned(runs, kMostRunsKept);
  } else {
    for (RunTraits& run : runs) own.runs.measured[workload_of_figure(run.figure)].merge(run.features);
  }
  return overlaid(changes_, own);
}

Profile RunFit::profile() const { return profile_of(fitted_.changes, {}); }

double RunFit::median_error() const {
  std::vector<double> errors;
  for (const Observation& observation : fitted_.observations) {
    if (!observation.of_memory) errors.push_back(std::abs(std::expm1(observation.residual)));
  }
  std::ranges::sort(errors);
  return errors.empty() ? 0 : errors[(errors.size() - 1) / 2];
}

// Each fold is solved on the final linearisation of the other runs.
std::vector<RunFit::Fold> RunFit::folds(const std::string& column) const {
  constexpr double kUnlimited = 3;
  const std::size_t most = column.empty() ? 12 : 40;
  std::map<std::string, std::size_t> numbers;
  std::vector<Fold> all;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const std::string value = column.empty() ? std::to_string(index) : runs_[index]->label(column);
    const std::size_t number = numbers.try_emplace(value, numbers.size() % most).first->second;
    if (number == all.size()) all.push_back({value});
    all[number].runs.push_back(index);
  }
  predictor_.for_each(all.size(), [&](std::size_t number) {
    Fold& fold = all[number];
    Linearisation others{fitted_.changes, {}};
    for (std::size_t index = 0; index < run_of_.size(); ++index) {
      if (!std::ranges::binary_search(fold.runs, run_of_[index]))
        others.observations.push_back(fitted_.observations[index]);
    }
    fold.profile = profile_of(solve(rules_, others, kUnlimited), fold.runs);
  });
  return all;
}

std::vector<Prediction> RunFit::predictions(const std::vector<Fold>& folds) const {
  std::vector<Prediction> all(runs_.size());
  for (const Fold& fold : folds) {
    std::vector<const Run*> runs(fold.runs.size());
    std::ranges::transform(fold.runs, runs.begin(), [this](std::size_t index) { return runs_[index]; });
    std::vector<Prediction> simulated = predictor_.predict(runs, fold.profile);
    for (std::size_t at = 0; at < runs.size(); ++at) all[fold.runs[at]] = std::move(simulated[at]);
  }
  return all;
}

}  // namespace rehearse
