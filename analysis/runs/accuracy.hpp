#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/runs/predictor.hpp"
#include "scenarios/listings.hpp"

namespace rehearse {

/// How predictions compare with measurements. Errors are shares; a figure is empty where nothing was
/// measured.
struct Accuracy {
  std::string source;
  int runs = 0;
  std::optional<double> error;     ///< Mean absolute error of the step time.
  std::optional<double> bias;      ///< Mean signed error; positive if predictions are too slow.
  std::optional<double> coverage;  ///< Measurements within the 80% range.
  std::optional<double> regret;    ///< How much slower the predicted best layout is than the measured best.
  std::optional<double> memory_error;
  std::optional<double> fit_right;       ///< Runs for which fits-or-not is right.
  std::optional<double> ratio_coverage;  ///< Ratios between layouts of one task that are within their range.
};

struct AccuracyReport {
  std::vector<Accuracy> sources;  ///< Of the runs that are not in tier C.
  Accuracy mean;                  ///< With the sources weighted equally.
  Accuracy unsound;               ///< Tier C.

  Listing serving;  ///< Of those runs, which are not among the others.

  /// None if nothing was measured.
  [[nodiscard]] std::vector<Listing> listings() const;
};

AccuracyReport accuracy_of(const std::vector<const Run*>& runs, const std::vector<Prediction>& predictions);

}  // namespace rehearse
