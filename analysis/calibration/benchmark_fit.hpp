#pragma once

#include <vector>

#include "analysis/calibration/fit.hpp"
#include "scenarios/importers/benchmarks.hpp"

namespace rehearse {

/// Mean absolute errors of the series of one kind, with the series weighted equally.
struct BenchmarkErrors {
  std::string kind;
  int points = 0;
  double before = 0;
  double after = 0;       ///< On points that were left out: each half is predicted from the other.
  bool improved = false;  ///< Otherwise the constants stay as they were.
  std::string worst_log;  ///< Of the series that logs gave, the one that the fit suits least.
  double worst_log_error = 0;
};

struct BenchmarkFit {
  Profile changes;
  std::vector<BenchmarkErrors> errors;
};

/// Fits the constants of kernels and collectives.
BenchmarkFit fit_benchmarks(const std::vector<BenchmarkSeries>& all, const Profile& start, Reach reach);

}  // namespace rehearse
