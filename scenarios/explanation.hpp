#pragma once

#include "scenarios/changes.hpp"
#include "sim/values/result.hpp"

// What `explain` does for any kind of workload.
namespace rehearse {

/// The scenario's result, with the measured step and how far that is from it.
Result simulate_beside(const Scenario& scenario, std::optional<Seconds> measured);

/// Empty if the changed scenario is invalid.
std::optional<Result> simulate_change(const Scenario& scenario, const Change& change);

/// Those that fit and shorten the first of `columns` by `least_gain` or more, the best first, with the
/// metrics of all.
Table changes_of(const Scenario& scenario, const Result& result, const std::vector<Change>& changes,
                 double least_gain, const std::vector<MetricInfo>& columns, Notes& notes);

/// The start of a sentence on how the measurement differs.
std::string gap_of(const Result& result, Seconds measured);

}  // namespace rehearse
