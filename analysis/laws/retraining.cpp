#include "analysis/laws/retraining.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "scenarios/training/workload.hpp"

namespace rehearse {
namespace {

std::vector<double> cumulative(const std::vector<double>& values) {
  std::vector<double> sums(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  return sums;
}

/// Deploys after evenly spaced ones of the retrainings, and always after the last.
RetrainingPlan deploying_evenly(std::vector<int> retrain, int most) {
  RetrainingPlan plan{std::move(retrain)};
  const auto count = static_cast<int>(plan.retrain.size());
  const int deployments = std::min(most, count);
  for (int number = 1; number <= deployments; ++number)
    plan.deploy.push_back(plan.retrain[number * count / deployments - 1]);
  return plan;
}

/// A retraining is worth most just before the next deployment, so the programme goes from one deployment to
/// the next.
class Programme {
 public:
  explicit Programme(const DriftProblem& problem) : problem_(problem), drifted_(cumulative(problem.drift)) {}

  RetrainingPlan plan() {
    RetrainingPlan plan;
    for (State state{0, 0, std::min(problem_.retrainings, problem_.periods()),
                     std::min(problem_.deployments, problem_.periods())};
         ;) {
      const State next = best_from(state).next;
      if (next.period == 0) return plan;
      for (int before = state.retrainings - next.retrainings - 1; before >= 0; --before)
        plan.retrain.push_back(next.period - before);
      plan.deploy.push_back(next.period);
      state = next;
    }
  }

 private:
  struct State {
    int period = 0;
    int seen = 0;  // The last period whose data the deployed model has.
    int retrainings = 0;
    int deployments = 0;
  };
  struct Best {
    double gain = 0;
    State next;
  };

  // A deployment takes the drift of the periods that it adds off every period that is left.
  Best best_from(const State& state) {
    if (state.retrainings == 0 || state.deployments == 0) return {};
    const int base = problem_.periods() + 1;
    const int key = ((state.period * base + state.seen) * base + state.retrainings) * base +
                    std::min(state.deployments, state.retrainings);
    if (const auto known = known_.find(key); known != known_.end())
      return {known->second.gain, with_deployments(known->second.next, state)};
    Best best;
    for (int period = state.period + 1; period <= problem_.periods(); ++period) {
      State next{period, state.seen, state.retrainings, state.deployments - 1};
      for (int count = 1; count <= std::min(state.retrainings, period - state.period) && next.seen < period;
           ++count) {
        next.seen = std::min(period, next.seen + problem_.catch_up);
        --next.retrainings;
        const double gain =
            (drifted_[next.seen] - drifted_[state.seen]) * (base - period) + best_from(next).gain;
        if (gain > best.gain + 1e-12) best = {gain, next};
      }
    }
    return known_[key] = best;
  }

  static State with_deployments(State next, const State& state) {
    next.deployments = state.deployments - 1;
    return next;
  }

  const DriftProblem& problem_;
  std::vector<double> drifted_;
  std::unordered_map<int, Best> known_;
};

}  // namespace

std::vector<double> excess_losses(const DriftProblem& problem, const RetrainingPlan& plan) {
  const std::vector<double> drifted = cumulative(problem.drift);
  std::vector<double> losses;
  for (int period = 1, trained = 0, deployed = 0; period <= problem.periods(); ++period) {
    if (std::ranges::binary_search(plan.retrain, period))
      trained = std::min(period, trained + problem.catch_up);
    if (std::ranges::binary_search(plan.deploy, period)) deployed = trained;
    losses.push_back(drifted[period] - drifted[deployed]);
  }
  return losses;
}

double mean_excess(const DriftProblem& problem, const RetrainingPlan& plan) {
  return cumulative(excess_losses(problem, plan)).back() / problem.periods();
}

RetrainingPlan periodic_plan(const DriftProblem& problem) {
  const int count = std::min(problem.retrainings, problem.periods());
  const int deployments = std::min(problem.deployments, count);
  const int last = (problem.periods() + 1) * deployments /
                   (deployments + 1);  // A deployment at the very end would serve no one.
  std::vector<int> retrain(count);
  for (int number = 1; number <= count; ++number)
    retrain[number - 1] = std::max(last, count) * number / count;
  return deploying_evenly(std::move(retrain), deployments);
}

// It spends the budget within the first half.
RetrainingPlan front_loaded_plan(const DriftProblem& problem) {
  const int count = std::min(problem.retrainings, problem.periods());
  const int gap = std::clamp(problem.periods() / std::max(1, 2 * count), 1, problem.catch_up);
  std::vector<int> retrain(count);
  for (int number = 1; number <= count; ++number) retrain[number - 1] = number * gap;
  return deploying_evenly(std::move(retrain), problem.deployments);
}

RetrainingPlan threshold_plan(const DriftProblem& problem, double threshold) {
  const std::vector<double> drifted = cumulative(problem.drift);
  RetrainingPlan plan;
  for (int period = 1, trained = 0, deployed = 0; period <= problem.periods(); ++period) {
    if (std::ssize(plan.retrain) == problem.retrainings || std::ssize(plan.deploy) == problem.deployments)
      break;
    if (drifted[period] - drifted[deployed] <= threshold) continue;
    plan.retrain.push_back(period);
    trained = std::min(period, trained + problem.catch_up);
    if (trained < period && problem.catch_up > 1 && std::ssize(plan.retrain) < problem.retrainings) continue;
    plan.deploy.push_back(period);
    deployed = trained;
  }
  return plan;
}

RetrainingPlan optimal_plan(const DriftProblem& problem) { return Programme(problem).plan(); }

}  // namespace rehearse
