#include "analysis/calibration/selection.hpp"

#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>
#include <map>

namespace rehearse {
namespace {

using Row = LinearProblem::Row;

/// How a row's error moves with the unknowns that it touches.
std::map<int, double> slopes_of(const LinearProblem& problem, const Row& row) {
  std::map<int, double> slopes;
  for (const auto& [constant, elasticity] : row.elasticities) {
    for (const int unknown : problem.constants[constant].unknowns)
      slopes[unknown] += elasticity * problem.unknowns[unknown].spread / row.observation->noise;
  }
  return slopes;
}

/// Of the free unknowns' posterior, in units of their spreads. Outliers at `logs` count for less.
Eigen::MatrixXd covariance_of(const LinearProblem& problem, const std::vector<bool>& free,
                              const std::vector<double>* logs) {
  const auto count = std::ssize(problem.unknowns);
  Eigen::MatrixXd precision = Eigen::MatrixXd::Identity(count, count);
  for (const Row& row : problem.rows) {
    const double weight = row.weight / std::hypot(1.0, logs != nullptr ? problem.error_of(row, *logs) : 0);
    std::map<int, double> slopes = slopes_of(problem, row);
    std::erase_if(slopes, [&free](const auto& slope) { return !free[slope.first]; });
    for (const auto& [one, one_slope] : slopes) {
      for (const auto& [other, other_slope] : slopes)
        precision(one, other) += weight * one_slope * other_slope;
    }
  }
  return precision.llt().solve(Eigen::MatrixXd::Identity(count, count));
}

/// By unknown, how many sites say at least a quarter as much of it as the prior does.
std::vector<int> witnesses_of(const LinearProblem& problem) {
  constexpr double kLeastInformation = 0.25;
  std::map<std::pair<int, std::string>, double> information;
  for (const Row& row : problem.rows) {
    const std::vector<std::string>& sites = row.observation->sites;
    for (const auto& [unknown, slope] : slopes_of(problem, row))
      information[{unknown, sites.empty() ? "" : sites.front()}] += row.weight * slope * slope;
  }
  std::vector<int> counts(problem.unknowns.size());
  for (const auto& [of, amount] : information) counts[of.first] += amount > kLeastInformation ? 1 : 0;
  return counts;
}

/// By unknown, the squared z-score that it must reach: enough to beat chance, and to change the times that it
/// touches by the least effect.
std::vector<double> thresholds_of(const LinearProblem& problem, double least_effect) {
  constexpr double kBeatsChance = 1;
  std::vector<double> thresholds(problem.unknowns.size());
  for (const Row& row : problem.rows) {
    for (const auto& [unknown, slope] : slopes_of(problem, row))
      thresholds[unknown] += row.weight * std::pow(least_effect / row.observation->noise, 2);
  }
  for (double& threshold : thresholds) threshold = std::max(threshold, kBeatsChance);
  return thresholds;
}

}  // namespace

std::vector<bool> determined(const LinearProblem& problem, const FitRules& rules) {
  constexpr double kMostVarianceLeft = 0.8;
  const std::vector<int> witnesses = witnesses_of(problem);
  const bool own = rules.reach == Reach::own_entries;
  std::vector<bool> free(witnesses.size());
  for (std::size_t index = 0; index < free.size(); ++index)
    free[index] =
        problem.unknowns[index].is_site_effect || witnesses[index] >= (own || rules.of_benchmarks ? 1 : 2);
  if (!own || rules.of_benchmarks) return free;
  const Eigen::VectorXd variances = covariance_of(problem, free, nullptr).diagonal();
  for (Eigen::Index index = 0; index < variances.size(); ++index)
    free[index] = problem.unknowns[index].is_site_effect || variances(index) < kMostVarianceLeft;
  return free;
}

// Drops the weakest in turn, and lets the others take over its part. A root entry's value is shipped anyway.
std::vector<bool> worth_keeping(const LinearProblem& problem, const FitRules& rules, std::vector<bool> free,
                                const std::vector<double>& moves) {
  const std::vector<double> logs = problem.logs_at(moves);
  const std::vector<double> thresholds = thresholds_of(problem, rules.least_effect);
  Eigen::MatrixXd covariance = covariance_of(problem, free, &logs);
  Eigen::VectorXd mean = Eigen::Map<const Eigen::VectorXd>(moves.data(), std::ssize(moves));
  while (true) {
    std::pair<double, Eigen::Index> weakest{1, -1};
    for (Eigen::Index index = 0; index < mean.size(); ++index) {
      const LinearProblem::Unknown& unknown = problem.unknowns[index];
      if (!free[index] || unknown.is_site_effect || unknown.owner.ends_with(".generic")) continue;
      weakest =
          std::min(weakest, {std::pow(mean(index), 2) / covariance(index, index) / thresholds[index], index});
    }
    const Eigen::Index dropped = weakest.second;
    if (dropped < 0) return free;
    free[dropped] = false;
    const Eigen::VectorXd column = covariance.col(dropped);
    mean -= column * (mean(dropped) / column(dropped));
    covariance.noalias() -= column * (column.transpose() / column(dropped));
  }
}

}  // namespace rehearse
