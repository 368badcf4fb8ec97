#include "analysis/calibration/range_fit.hpp"

#include <Eigen/Cholesky>
#include <nlopt.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/runs/serving_accuracy.hpp"
#include "analysis/statistics.hpp"

namespace rehearse {
namespace {

using BySite = std::map<std::string, std::vector<Miss>>;

/// Some misses of one site. Sites also differ in how regular they are, so these follow Student's t.
class SiteSample {
 public:
  explicit SiteSample(const std::vector<Miss>& all) {
    constexpr std::size_t kMostRuns = 24;
    const std::vector<Miss> misses = evenly_thinned(all, kMostRuns);
    residuals_.resize(std::ssize(misses));
    for (Eigen::Index row = 0; row < residuals_.size(); ++row) {
      residuals_(row) = misses[row].residual;
      for (Eigen::Index column = 0; column <= row; ++column)
        pairs_.emplace_back(misses[row].error.run, misses[column].error.run);
    }
  }

  /// Minus the logarithm of their likelihood, up to a constant.
  [[nodiscard]] double surprise(const ErrorScales& scales) const {
    constexpr double kFreedom = 5;
    const Eigen::Index count = residuals_.size();
    Eigen::MatrixXd covariance(count, count);
    auto pair = pairs_.begin();
    for (Eigen::Index row = 0; row < count; ++row) {
      for (Eigen::Index column = 0; column <= row; ++column)
        covariance(row, column) = pair++->covariance(scales);
      covariance(row, row) += scales.repeat * scales.repeat;
    }
    const Eigen::LLT<Eigen::MatrixXd> factors(covariance);
    const double distance = residuals_.dot(factors.solve(residuals_));
    return factors.matrixLLT().diagonal().array().log().sum() +
           (kFreedom + static_cast<double>(count)) / 2 * std::log1p(distance / kFreedom);
  }

 private:
  Eigen::VectorXd residuals_;
  std::vector<Likeness> pairs_;  // The lower triangle, by rows.
};

/// Finds the most probable scales. Its unknowns are their logarithms over the start, in their spreads.
struct ScaleFit {
  [[nodiscard]] ErrorScales at(const std::vector<double>& moves) const {
    ErrorScales scales = start;
    auto move = moves.begin();
    for_each_scale(scales, [&move](const ConstantInfo& info, double& value) {
      value = std::clamp(value * std::exp(*move++ * info.spread), info.low, info.high);
    });
    return scales;
  }

  ErrorScales solve() {
    std::vector<double> moves;
    for_each_scale(start, [&moves](const ConstantInfo& /*info*/, double& /*value*/) { moves.push_back(0); });
    nlopt::opt optimiser(nlopt::LN_SBPLX, static_cast<unsigned>(moves.size()));
    optimiser.set_min_objective(
        [](const std::vector<double>& trial, std::vector<double>& /*gradient*/, void* address) {
          const ScaleFit& self = *static_cast<ScaleFit*>(address);
          const ErrorScales scales = self.at(trial);
          double cost = 0;
          for (const double move : trial) cost += move * move / 2;
          for (const SiteSample& site : self.sites) cost += site.surprise(scales);
          return cost;
        },
        this);
    optimiser.set_ftol_abs(1e-3);
    optimiser.set_maxeval(3000);
    double least = 0;
    optimiser.optimize(moves, least);
    return at(moves);
  }

  ErrorScales start;
  std::vector<SiteSample> sites;
};

/// A cause to which no run is exposed keeps its start.
bool bears_on(std::string_view scale, const BySite& sites) {
  const std::size_t cause = std::ranges::find(kErrorCauseNames, scale) - kErrorCauseNames.begin();
  const auto is_exposed = [cause](const Miss& miss) { return miss.error.run.exposures.at(cause) != 0; };
  return cause == kErrorCauseNames.size() || std::ranges::any_of(sites, [&](const auto& site) {
           return std::ranges::any_of(site.second, is_exposed);
         });
}

using ValuesBySite = std::vector<std::vector<double>>;

/// The least value that 80% of them do not exceed, with the sites weighted equally.
std::optional<double> covering_value(const ValuesBySite& sites) {
  std::vector<std::pair<double, double>> weighted;
  double wanted = 0;
  for (const std::vector<double>& values : sites) {
    for (const double value : values) weighted.emplace_back(value, 1 / static_cast<double>(values.size()));
    wanted += values.empty() ? 0 : 0.8;
  }
  if (weighted.empty()) return std::nullopt;
  std::ranges::sort(weighted);
  return std::find_if(weighted.begin(), weighted.end() - 1,
                      [&](const auto& entry) { return (wanted -= entry.second) <= 0; })
      ->first;
}

/// By which all deviations must grow for the range to hold 80% of the misses.
double factor_to_cover(const BySite& sites, const ErrorScales& scales) {
  ValuesBySite factors;
  for (const auto& [site, misses] : sites) {
    std::vector<double>& own = factors.emplace_back();
    for (const Miss& miss : misses)
      own.push_back(std::abs(miss.residual) / ModelError{miss.error.run, scales}.deviation() /
                    kRangeDeviations);
  }
  return covering_value(factors).value();
}

/// The `repeat` at which the range of a ratio holds for 80% of like runs that follow each other. The
/// likelihood gives too little, as it discounts the irregular sites.
double repeat_to_cover(const BySite& sites, const ErrorScales& scales) {
  constexpr double kAlike = 4;
  ValuesBySite variances;
  for (const auto& [site, misses] : sites) {
    std::vector<double>& own = variances.emplace_back();
    for (std::size_t index = 1; index < misses.size(); ++index) {
      const RunTraits& one = misses[index - 1].error.run;
      const RunTraits& next = misses[index].error.run;
      const Likeness between(one, next);
      const double explained = Likeness(one, one).covariance(scales) +
                               Likeness(next, next).covariance(scales) - 2 * between.covariance(scales);
      const double needed =
          std::pow((misses[index].residual - misses[index - 1].residual) / kRangeDeviations, 2);
      if (between.distance <= kAlike) own.push_back((needed - explained) / 2);
    }
  }
  return std::sqrt(std::max(scales.repeat * scales.repeat, covering_value(variances).value_or(0)));
}

/// Each of the two changes what the other needs, so they take turns.
ErrorScales covering(const BySite& sites, ErrorScales scales) {
  for (int round = 0; round < 4; ++round) {
    scales.repeat = repeat_to_cover(sites, scales);
    const double factor = factor_to_cover(sites, scales);
    for_each_scale(scales, [factor](const ConstantInfo& info, double& value) {
      if (info.name != "site_wide" && info.name != "reach")
        value = std::clamp(value * factor, info.low, info.high);
    });
  }
  return scales;
}

}  // namespace

// Where a benchmark gives no time per token, its throughput stands in.
std::vector<Miss> misses_of(const Run& run, const Prediction& prediction) {
  std::vector<Miss> misses;
  const auto add = [&](const char* figure, std::optional<double> measured_over_predicted) {
    if (measured_over_predicted)
      misses.push_back({run.site(), std::log(*measured_over_predicted), prediction.errors.at(figure)});
  };
  if (!prediction.simulated()) return misses;
  if (run.measured.step) add("step", run.measured.step->value() / prediction.step_s.value);
  if (run.kind() != RunKind::serving) return misses;
  const auto inverse = [&](ServingFigure figure) {
    const std::optional<double> ratio = ratio_of(run, prediction, figure);
    return ratio ? std::optional(1 / *ratio) : ratio;
  };
  add("tpot", inverse(ServingFigure::tpot) ? inverse(ServingFigure::tpot)
                                           : ratio_of(run, prediction, ServingFigure::throughput));
  add("ttft", inverse(ServingFigure::ttft));
  return misses;
}

Profile fit_error_scales(const std::vector<Miss>& misses) {
  std::map<std::string, BySite> by_figure;
  for (const Miss& miss : misses) by_figure[miss.error.run.figure][miss.site].push_back(miss);
  Profile profile;
  for (const auto& [figure, sites] : by_figure) {
    ScaleFit fit{sites.begin()->second.front().error.scales};
    for (const auto& [site, own] : sites) fit.sites.emplace_back(own);
    ErrorScales scales = covering(sites, fit.solve());
    for_each_scale(scales, [&sites = sites, &entry = profile["errors." + figure]](const ConstantInfo& info,
                                                                                  double value) {
      if (bears_on(info.name, sites)) entry[std::string(info.name)] = value;
    });
  }
  return profile;
}

Profile fit_range_factors(const std::vector<Miss>& misses) {
  constexpr double kRunsOfThePrior = 8;
  constexpr double kLargestMiss = 2.5;  // In deviations. One outlier must not decide the range.
  std::map<std::string, std::vector<double>> by_software;
  for (const Miss& miss : misses) {
    const double deviations = std::abs(miss.residual) * miss.error.factor / miss.error.deviation();
    by_software[miss.error.run.software].push_back(std::min(deviations, kLargestMiss));
  }
  Profile profile;
  for (const auto& [software, all] : by_software) {
    const double count = std::min<double>(static_cast<double>(all.size()), 2 * kRunsOfThePrior);
    const double mean_square = mean_of(all, [](double each) { return each * each; });
    profile["sites." + software]["range_factor"] =
        std::sqrt((kRunsOfThePrior + count * mean_square) / (kRunsOfThePrior + count));
  }
  return profile;
}

}  // namespace rehearse
