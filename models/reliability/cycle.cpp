#include "models/reliability/cycle.hpp"

#include <boost/math/special_functions/lambert_w.hpp>

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

/// From the start to the end of the stall of this save, which counts from 1.
Seconds end_of_stall(const SaveCycle& cycle, double saves) {
  const Seconds work = cycle.steps * cycle.step;
  return saves == 0
             ? Seconds()
             : work + cycle.save.stall + (saves - 1) * (std::max(work, cycle.save.lag) + cycle.save.stall);
}

}  // namespace

Seconds SaveCycle::time_for(double count) const {
  const double earlier = std::ceil(count / steps) - 1;
  const Seconds rest = (count - earlier * steps) * step;
  return end_of_stall(*this, earlier) + (earlier > 0 ? std::max(rest, save.lag) : rest) + save.stall +
         save.lag;
}

SaveCycle::Progress SaveCycle::after(Seconds elapsed, double count) const {
  if (elapsed >= time_for(count)) return {count, time_for(count) - count * step, Seconds(), count * step};
  const auto stalls_ended_by = [&](Seconds time) {
    const Seconds period = std::max(steps * step, save.lag) + save.stall;
    return std::clamp(std::floor((time - end_of_stall(*this, 1)) / period) + 1, 0.0,
                      std::ceil(count / steps) - 1);
  };
  const double restorable = stalls_ended_by(elapsed - save.lag);
  const double begun = stalls_ended_by(elapsed);
  const Seconds since =
      std::min(elapsed - end_of_stall(*this, begun), std::min(steps, count - begun * steps) * step);
  const Seconds kept = end_of_stall(*this, restorable);
  return {restorable * steps, kept - restorable * steps * step, elapsed - kept, begun * steps * step + since};
}

Seconds optimal_interval(Seconds mean_time_to_failure, const SaveCost& save) {
  if (mean_time_to_failure == kNever) return kNever;
  const double share = std::max(1e-12, save.stall / mean_time_to_failure);  // W has its branch point at 0.
  return std::max(save.lag, mean_time_to_failure * (1 + boost::math::lambert_w0(-std::exp(-1 - share))));
}

Seconds expected_time(Seconds work_and_save, Seconds restart, Seconds mean_time_to_failure) {
  if (mean_time_to_failure == kNever) return work_and_save;
  return mean_time_to_failure * std::exp(restart / mean_time_to_failure) *
         std::expm1(work_and_save / mean_time_to_failure);
}

SaveCycle cycle_of(const Checkpointing& settings, Seconds step, const SaveCost& save,
                   Seconds mean_time_to_failure, double most) {
  const Seconds interval =
      settings.interval ? *settings.interval : optimal_interval(mean_time_to_failure, save);
  return {step, std::clamp(std::round(interval / step), 1.0, most), save, mean_time_to_failure};
}

}  // namespace rehearse
