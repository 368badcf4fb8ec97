#pragma once

#include <functional>

#include "analysis/calibration/observation.hpp"

// Fits constants to measurements.
namespace rehearse {

/// The most probable constants if the linearisation held, as changes to the start. Priors pull each constant
/// to its start, and one that does not earn a move stays there. None leaves its bounds, or goes further than
/// a factor of exp(`trust`) from where the observations were made.
Profile solve(const FitRules& rules, const Linearisation& linearisation, double trust);

/// How often `fit` observes, at most.
inline constexpr std::size_t kMostObservingPasses = 9;

/// Observes and solves in turn until the constants settle, and returns the last observations. If a user's
/// mean error of time or of memory is then above that at the start, those constants go back to it.
Linearisation fit(const FitRules& rules,
                  const std::function<std::vector<Observation>(const Profile& changes)>& observe);

}  // namespace rehearse
