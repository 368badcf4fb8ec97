#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "models/cost/constants.hpp"

// Fits constants to measurements through predictions that are linear in their logarithms.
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

  /// Where it was measured, from the widest to the narrowest. Each may move any constant for itself alone.
  /// Those moves are set aside, so that shared constants keep only what sites have in common.
  std::vector<std::string> sites;
};

/// Which profile entries move.
enum class Reach : std::uint8_t {
  own_entries,  ///< Only those of the GPUs, links and frameworks that were measured.
  ancestors,    ///< Also those that they inherit from, so that what they share reaches their unmeasured kin.
};

struct FitRules {
  const Profile& start;
  Reach reach = Reach::own_entries;
  double group_weight = 20;      ///< The most independent measurements that a group is worth.
  std::set<std::string> frozen;  ///< Entries that stay as they are, though their descendants move.
  double most_efficiency = 1;    ///< Of a link, unless it starts higher.
};

/// Observations made with the starting constants under these changes.
struct Linearisation {
  Profile changes;
  std::vector<Observation> observations;
};

/// The most probable constants if the linearisation held, as changes to the start. Priors pull each constant
/// to its start, and one that the observations say little about stays there. No constant goes further than a
/// factor of exp(`trust`) from where the observations were made.
Profile solve(const FitRules& rules, const Linearisation& linearisation, double trust);

/// How often `fit` observes, at most.
inline constexpr std::size_t kMostObservingPasses = 9;

/// Observes and solves in turn until the constants settle, and returns the last observations. If their mean
/// error of time or of memory is then above that at the start, those constants go back to it.
Linearisation fit(const FitRules& rules,
                  const std::function<std::vector<Observation>(const Profile& changes)>& observe);

}  // namespace rehearse
