#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "models/cost/constants.hpp"

// What a fit is given. Predictions are taken to be linear in the logarithms of the constants.
namespace rehearse {

/// A measurement beside its prediction.
struct Observation {
  /// A run that finished shows only that its memory stayed below the capacity, and one that failed the
  /// opposite.
  enum class Bound : std::uint8_t { equal, at_most, at_least };

  std::string group;    ///< Measurements of a group share errors, so many of them count as fewer.
  double residual = 0;  ///< ln(predicted / measured).
  double noise = 0.05;  ///< The residual that a good model would leave.
  Bound bound = Bound::equal;
  std::vector<Sensitivity> sensitivities;
  bool of_memory = false;  ///< Times and memory depend on different constants.

  /// Where it was measured, from the widest to the narrowest. Each has effects of its own. Those are
  /// estimated and set aside, so that shared constants keep only what sites have in common.
  std::vector<std::string> sites;

  /// A bound has no error on its good side.
  [[nodiscard]] double beyond_bound(double error) const {
    if (bound == Bound::equal) return error;
    return (error > 0) == (bound == Bound::at_most) ? error : 0;
  }
};

/// Which profile entries move.
enum class Reach : std::uint8_t {
  own_entries,  ///< A user's fit: only the entries of what was measured.
  ancestors,    ///< The built-in one: also those that they inherit from, which reach their unmeasured kin.
};

struct FitRules {
  const Profile& start;
  Reach reach = Reach::own_entries;
  double group_weight = 20;      ///< The most independent measurements that a group is worth.
  std::set<std::string> frozen;  ///< Entries that stay as they are, though their descendants move.
  double most_efficiency = 1;    ///< Of a link, unless it starts higher.
  double site_spread = 0;        ///< How far any constant differs between sites, over its `spread`.
  double shared_spread = 1;      ///< How far what sites share may be from its start, likewise.
  double least_effect = 0;       ///< A shared value must change the times that it touches by this share.
  bool of_benchmarks = false;    ///< Then one source can vouch for a value, and that also of a single GPU.
};

/// Observations made with the starting constants under these changes.
struct Linearisation {
  Profile changes;
  std::vector<Observation> observations;
};

}  // namespace rehearse
