#include "analysis/calibration/fit.hpp"

#include <nlopt.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/calibration/selection.hpp"
#include "analysis/statistics.hpp"

namespace rehearse {
namespace {

constexpr double kFarTrust = 1;

/// The moves of least cost, in units of the unknowns' spreads.
std::vector<double> minimise(const LinearProblem& problem, const std::vector<bool>& free, double trust) {
  constexpr double kMostSetAside = 1.5;
  std::vector<double> moves;
  std::vector<double> lowest;
  std::vector<double> highest;
  for (std::size_t index = 0; index < free.size(); ++index) {
    const LinearProblem::Unknown& unknown = problem.unknowns[index];
    const double scale = free[index] ? 1 / unknown.spread : 0;
    const double most = unknown.set_aside ? kMostSetAside : trust;
    moves.push_back(unknown.current * scale);
    lowest.push_back((unknown.current - most) * scale);
    highest.push_back((unknown.current + most) * scale);
  }
  nlopt::opt optimiser(nlopt::LD_LBFGS, static_cast<unsigned>(moves.size()));
  const LinearProblem* address = &problem;
  optimiser.set_min_objective(
      [](const std::vector<double>& at, std::vector<double>& gradient, void* self) {
        return (*static_cast<const LinearProblem**>(self))->cost(at, gradient);
      },
      static_cast<void*>(&address));
  optimiser.set_lower_bounds(lowest);
  optimiser.set_upper_bounds(highest);
  optimiser.set_ftol_rel(1e-10);
  optimiser.set_maxeval(2000);
  try {
    double least = 0;
    optimiser.optimize(moves, least);
  } catch (const std::runtime_error&) {
    // A line search that rounding stops still leaves the best point so far.
  }
  return moves;
}

/// Drops no unknown that has moved. A user's benchmarks may add others: only the slower of two links or
/// protocols shows in a time, so each can take its turn.
Profile refine(const FitRules& rules, const Linearisation& linearisation, double trust) {
  const LinearProblem problem(rules, linearisation);
  std::vector<bool> free(problem.unknowns.size(), rules.reach == Reach::own_entries && rules.of_benchmarks);
  for (std::size_t index = 0; index < free.size(); ++index) {
    const LinearProblem::Unknown& unknown = problem.unknowns[index];
    if (unknown.is_site_effect || std::abs(unknown.current) > 1e-9) free[index] = true;
  }
  return free.empty() ? Profile() : problem.changes_at(minimise(problem, free, trust));
}

/// The largest change in the logarithm of a prediction.
double distance(const std::vector<Observation>& before, const std::vector<Observation>& after) {
  double largest = 0;
  for (std::size_t index = 0; index < std::min(before.size(), after.size()); ++index) {
    largest = std::max(largest, std::abs(before[index].residual - after[index].residual));
  }
  return largest;
}

/// The relative errors of time or of memory, averaged in each group and summed over the groups.
double summed_error(const std::vector<Observation>& observations, bool of_memory) {
  std::map<std::string, std::vector<double>> groups;
  for (const Observation& each : observations) {
    if (each.of_memory == of_memory)
      groups[each.group].push_back(std::abs(std::expm1(each.beyond_bound(each.residual))));
  }
  double sum = 0;
  for (const auto& [group, errors] : groups) sum += mean_of(errors, std::identity());
  return sum;
}

// The fit minimises a robust loss, which is not the mean error that users judge it by.
void undo_if_worse(Linearisation& fitted, const std::vector<Observation>& start, bool of_memory) {
  if (summed_error(fitted.observations, of_memory) <= summed_error(start, of_memory)) return;
  for (auto& [entry, values] : fitted.changes) {
    std::erase_if(values, [&, &owner = entry](const auto& value) {
      return (constant_info(owner, value.first).evidence == Evidence::memory) == of_memory;
    });
  }
  std::erase_if(fitted.changes, [](const auto& entry) { return entry.second.empty(); });
  for (std::size_t index = 0; index < std::min(start.size(), fitted.observations.size()); ++index) {
    if (start[index].of_memory == of_memory) fitted.observations[index] = start[index];
  }
}

}  // namespace

Profile solve(const FitRules& rules, const Linearisation& linearisation, double trust) {
  const LinearProblem problem(rules, linearisation);
  if (problem.unknowns.empty()) return {};
  std::vector<bool> free = determined(problem, rules);
  if (rules.reach == Reach::ancestors)
    free = worth_keeping(problem, rules, free, minimise(problem, free, kFarTrust));
  return problem.changes_at(minimise(problem, free, trust));
}

// Critical paths and the choice of tiles or protocols jump, so the steps shrink to keep them from cycling.
// Small steps could not make up for a constant that is dropped, so they keep what has been chosen.
Linearisation fit(const FitRules& rules,
                  const std::function<std::vector<Observation>(const Profile& changes)>& observe) {
  constexpr double kSettled = 0.005;
  constexpr std::array kTrusts{0.6, kFarTrust, kFarTrust, 0.3, 0.2, 0.15, 0.1, 0.05};
  static_assert(kTrusts.size() + 1 == kMostObservingPasses);
  const std::vector<Observation> start = observe({});
  Linearisation latest{{}, start};
  for (const double trust : kTrusts) {
    const Profile changes = trust > 0.5 ? solve(rules, latest, trust) : refine(rules, latest, trust);
    Linearisation next{changes, observe(changes)};
    const bool settled = distance(latest.observations, next.observations) < kSettled;
    latest = std::move(next);
    if (settled) break;
  }
  for (const bool of_memory : {false, true}) {
    if (rules.reach == Reach::own_entries) undo_if_worse(latest, start, of_memory);
  }
  return latest;
}

}  // namespace rehearse
