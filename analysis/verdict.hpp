#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/results/odds.hpp"
#include "analysis/statistics.hpp"
#include "sim/values/result.hpp"

// What a comparison concludes from its numbers.
namespace rehearse {

/// One alternative's values of a metric, by seed.
struct Sample {
  std::string name;
  std::vector<double> values;  ///< None if some seed cannot finish, and so has none.
  std::optional<Misfit> misfit;
  std::optional<ModelError> error;  ///< Of the predicted time that the metric follows, if there is one.

  /// NaN without values.
  [[nodiscard]] double mean() const;
};

/// All alternatives' samples of one metric.
struct Measure {
  MetricInfo info;
  std::vector<Sample> samples;
};

struct Judgement {
  std::optional<std::string> winner;  ///< Empty unless it is detectably better than every other.
  std::vector<std::string> findings;
};

Judgement judge(const Measure& measure);

/// With the model's error. Empty unless all that fit have one.
std::optional<Odds> odds_in(const Measure& measure);

/// The means, and their differences from the first.
std::vector<Table> tables_of(const Measure& measure);

/// A rank, a mean and an interval under each of `headings`, one for each measure.
Table side_by_side(std::string name, std::string label,
                   const std::vector<std::pair<MetricInfo, Measure>>& headings);

}  // namespace rehearse
