#pragma once

#include <vector>

#include "models/serving/recipe.hpp"

namespace rehearse {

/// The mean rate of a class, after `load_factor`. Empty if its clients wait, or if all come at once.
std::optional<double> rate_of(const RequestClass& own, double load_factor);

/// Its sessions, as far as that is known beforehand; `kMostRequests` stands for any number.
double sessions_of(const RequestClass& own, double load_factor);

/// When the sessions of a class begin, unless its clients wait for their answers.
class ArrivalTimes {
 public:
  /// The class must outlive this.
  ArrivalTimes(const RequestClass& own, double load_factor, RandomStream random);

  /// `kNever` after the last.
  Seconds next();

 private:
  Seconds after(double arrivals);

  const RequestClass& own_;
  std::optional<double> rate_;
  double trace_speed_ = 1;
  RandomStream random_;
  std::vector<double> levels_;  // Of equal parts of the period, with a mean of 1.
  std::int64_t slot_ = 0;
  std::size_t count_ = 0;
  Seconds last_;
};

}  // namespace rehearse
