#include "models/rl/reallocation/oracle.hpp"

#include <numeric>

#include "models/rl/reallocation/splits.hpp"

namespace rehearse {
namespace {

Seconds time_between(const SplitTrial& trial, int from, int to) {
  if (to > std::ssize(trial.times)) return kNever;
  return std::accumulate(trial.times.begin() + from, trial.times.begin() + to, Seconds());
}

/// A run that a budget of GPU-hours ends is better the further it gets.
auto merit_of(const SplitTrial& trial) {
  return std::pair(-std::ssize(trial.times), time_between(trial, 0, static_cast<int>(trial.times.size())));
}

std::vector<int> best_in_each(const std::vector<SplitTrial>& fixed, int steps, int stretch) {
  std::vector<int> generators;
  for (int from = 0; from < steps; from += stretch) {
    const int to = std::min(steps, from + stretch);
    const auto time_of = [=](const SplitTrial& trial) {
      return time_between(trial, std::max(0, to - stretch), to);
    };
    generators.resize(to, std::ranges::min_element(fixed, {}, time_of)->generators.front());
  }
  return generators;
}

}  // namespace

std::vector<int> foresee_splits(const RlJob& job, const RlPlan& plan,
                                const std::function<SplitTrial(const RlJob&)>& simulate) {
  const auto trial_of = [&](const char* policy, std::vector<int> foreseen) {
    RlJob trial = job;
    trial.recipe.reallocation = policy;
    trial.recipe.moves.are_free = true;
    trial.recipe.moves.foreseen = std::move(foreseen);
    return simulate(trial);
  };
  Splits splits(job, plan);
  std::vector<SplitTrial> fixed;
  for (const int generators : splits.options()) fixed.push_back(trial_of("oracle", {generators}));
  std::vector<SplitTrial> all = fixed;
  for (const int periods : {1, 2, 4})
    all.push_back(trial_of("oracle", best_in_each(fixed, job.recipe.steps, periods * job.recipe.period())));
  for (const char* policy : {"by-queue", "by-estimate"}) all.push_back(trial_of(policy, {}));
  return std::ranges::min_element(all, {}, merit_of)->generators;
}

}  // namespace rehearse
