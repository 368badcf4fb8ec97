#pragma once

#include <vector>

#include "analysis/calibration/linear_problem.hpp"

// Which unknowns may move. Each function answers by unknown; a site's effects always may.
namespace rehearse {

/// In a user's fit, those that the observations say about as much of as the prior does, once the site's
/// effects are allowed for. In the built-in one, those that two sites speak of, or a benchmark.
std::vector<bool> determined(const LinearProblem& problem, const FitRules& rules);

/// Of the `free` ones, which are at `moves`, those without which the fit would be clearly worse.
std::vector<bool> worth_keeping(const LinearProblem& problem, const FitRules& rules, std::vector<bool> free,
                                const std::vector<double>& moves);

}  // namespace rehearse
