#pragma once

#include <cmath>
#include <string>

#include "analysis/results/study.hpp"

namespace rehearse {

/// What one step gets done: tokens in training, and rollouts in RL. NaN for a point without steps.
double step_work_of(const Point& point);

/// Decides by which time some points are ranked. Where their steps or their runs differ in work, a shorter
/// one is not a faster one, and that is the time for a billion tokens or a thousand rollouts.
class Ranking {
 public:
  /// Each point that competes must be included before anything is asked.
  void include(const Point& point);

  /// Gives a point its times and costs for equal work, in so far as it has work. They are minor where they
  /// say nothing new.
  void complete(Point& point) const;

  /// Of complete points: the result that compares fairly in place of `name`, which may be that one itself.
  [[nodiscard]] std::string fair_name(const std::string& name) const;

  /// The result to rank complete points by.
  [[nodiscard]] std::string metric() const { return fair_name(plain_metric()); }
  [[nodiscard]] bool is_by_work() const { return metric() != plain_metric(); }

  /// Says so if the points do work that no unit makes equal.
  [[nodiscard]] std::optional<std::string> caveat() const;

  /// "a billion tokens".
  [[nodiscard]] std::string unit_of_work() const;

 private:
  /// The least and the most work.
  struct Spread {
    double least = NAN;
    double most = NAN;

    void include(double work);
  };

  [[nodiscard]] std::string plain_metric() const;
  [[nodiscard]] bool differs(const std::string& name) const;

  Spread steps_;
  Spread runs_;
  Spread jobs_;
  bool any_training_ = false;
  bool any_rl_ = false;
  bool any_pipelines_ = false;  // They have no step in common.
  bool any_jobs_ = false;
  bool any_serving_ = false;
  bool all_have_targets_ = true;
  bool any_refuse_ = false;
  bool all_reject_ = true;
  bool any_interrupted_ = false;
  bool all_whole_runs_ = true;
};

}  // namespace rehearse
