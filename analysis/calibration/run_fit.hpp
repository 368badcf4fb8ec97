#pragma once

#include <string>
#include <vector>

#include "analysis/calibration/fit.hpp"
#include "analysis/runs/predictor.hpp"

namespace rehearse {

/// Fits the constants of time and memory to runs of one kind, and the error that they leave.
class RunFit {
 public:
  /// The constants start at the predictor's catalogue, `base`, with `changes` on top. All runs must be valid.
  RunFit(Predictor& predictor, std::vector<const Run*> runs, const Profile& base, Profile changes,
         Reach reach);

  /// How often the constructor predicts each run, at most.
  [[nodiscard]] static std::size_t most_passes(Reach reach);

  /// On top of the catalogue's constants.
  [[nodiscard]] Profile profile() const;

  /// The median relative error of the fitted times; 0 if none was measured.
  [[nodiscard]] double median_error() const;

  /// Predicts each run from a fit without the runs that share its value of `column`, or if that is empty,
  /// without itself. Many values are dealt into a few folds. The framework of a run that is left out whole is
  /// unknown.
  [[nodiscard]] std::vector<Prediction> cross_validate(const std::string& column) const;

 private:
  [[nodiscard]] std::vector<Observation> observe(const Profile& changes);
  [[nodiscard]] Profile profile_of(const Profile& fitted, const std::vector<bool>& used) const;
  void fit_errors();
  void fit_rl_errors();
  void fit_serving_errors();

  Predictor& predictor_;
  std::vector<const Run*> runs_;
  Profile changes_;
  Profile start_;
  FitRules rules_;
  std::vector<Prediction> first_;
  std::vector<Prediction> latest_;
  std::vector<std::size_t> run_of_;  // By observation.
  Linearisation fitted_;
  std::optional<double> known_error_;
  std::optional<double> unknown_error_;
  Profile own_errors_;  // Of RL frameworks, or of engines.
  std::size_t passes_ = 0;
};

}  // namespace rehearse
