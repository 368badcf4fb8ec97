#pragma once

#include <string>
#include <vector>

#include "analysis/runs/prediction.hpp"

// Fits ranges to the errors of runs that were left out.
namespace rehearse {

/// A time that was predicted without its measurement.
struct Miss {
  std::string site;
  double residual = 0;  ///< ln(measured / predicted).
  ModelError error;
};

/// One for each figure that the run has measured.
std::vector<Miss> misses_of(const Run& run, const Prediction& prediction);

/// The entries of the group `errors` that best explain how sites were missed, and at which the range holds
/// 80% of the misses with sites weighted equally.
Profile fit_error_scales(const std::vector<Miss>& misses);

/// For a user's misses, each software's `range_factor`. A few runs move it little.
Profile fit_range_factors(const std::vector<Miss>& misses);

}  // namespace rehearse
