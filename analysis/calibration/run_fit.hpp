#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/calibration/fit.hpp"
#include "analysis/runs/predictor.hpp"

namespace rehearse {

/// Fits the constants of time and memory to runs of one kind, and the range that they leave.
class RunFit {
 public:
  /// Some runs, and the profile that is fitted without them.
  struct Fold {
    std::string name;
    std::vector<std::size_t> runs;
    Profile profile;
  };

  /// The constants start at the predictor's catalogue, `base`, with `changes` on top. All runs must be valid.
  RunFit(Predictor& predictor, std::vector<const Run*> runs, const Profile& base, Profile changes,
         Reach reach);

  /// How often the constructor predicts each run, at most.
  static constexpr std::size_t kMostPasses = kMostObservingPasses + 1;

  /// On top of the catalogue's constants.
  [[nodiscard]] Profile profile() const;

  /// The median relative error of the fitted times; 0 if none was measured.
  [[nodiscard]] double median_error() const;

  /// One for each value of `column`, or if that is empty, for each run. Many values share a few folds.
  [[nodiscard]] std::vector<Fold> folds(const std::string& column) const;

  /// Of each run, by the profile of its fold.
  [[nodiscard]] std::vector<Prediction> predictions(const std::vector<Fold>& folds) const;

 private:
  [[nodiscard]] std::vector<Observation> observe(const Profile& changes);
  [[nodiscard]] Profile profile_of(const Profile& fitted, const std::vector<std::size_t>& left_out) const;
  void fit_range();

  Predictor& predictor_;
  std::vector<const Run*> runs_;
  Profile changes_;
  Profile start_;
  FitRules rules_;
  std::vector<Prediction> first_;
  std::vector<Prediction> latest_;
  std::vector<std::size_t> run_of_;  // By observation.
  Linearisation fitted_;
  Profile range_;
  std::size_t passes_ = 0;
};

}  // namespace rehearse
