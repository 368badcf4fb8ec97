#pragma once

#include "analysis/calibration/calibrate.hpp"

// Judges a fit. One that cannot describe its measurements is refused as bad input, and so makes no profile.
namespace rehearse {

/// A fit that leaves more than this error describes some other system.
inline constexpr double kMostErrorAfterFit = 0.3;

void check_benchmark_errors(const std::vector<BenchmarkErrors>& all);

/// Lists the constants that differ from `start`, and rounds them to what a fit can know. Warns of one that
/// stopped at a bound. `by_benchmarks` are those that benchmarks moved.
void review_constants(Calibration& calibration, const Profile& start, const Profile& by_benchmarks);

}  // namespace rehearse
