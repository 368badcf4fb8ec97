#include "models/scheduling/preemption.hpp"

#include <algorithm>

namespace rehearse {
namespace {

/// A job may stop those whose standing is lower.
double standing_of(const SchedulerState& state, int job) {
  const PreemptBy by = preempt_by(state);
  if (by == PreemptBy::order) return -state.rank_of(job);
  if (by == PreemptBy::priority) return state.shared.work.jobs[job].priority;
  const Qos* qos = state.shared.work.kind_of(job).qos;
  return qos != nullptr ? qos->priority : 0;
}

}  // namespace

PreemptBy preempt_by(const SchedulerState& state) {
  return state.shared.recipe.preemption.by.value_or(state.order.traits.preempts ? PreemptBy::order
                                                                                : PreemptBy::none);
}

std::vector<int> victims_for(SchedulerState& state, int job) {
  const double standing = standing_of(state, job);
  std::vector<std::tuple<double, double, int>> candidates;  // Among equals, the last to start loses least.
  for (const auto& [due, other] : state.running) {
    const JobRun& run = state.runs[other];
    // Priorities that change could stop a job in every restart, so it first works for as long as that took.
    const Seconds restart =
        run.interruption ? state.restart_time(state.save_cost(other, run.pool, run.gpus)) : Seconds();
    const Seconds safe_until = run.start + std::max(state.shared.recipe.preemption.exempt, 2 * restart);
    const bool exempt = !state.shared.work.kind_of(other).is_preemptible() || state.now() < safe_until;
    if (run.stage != JobStage::running || exempt) continue;
    if (const double own = standing_of(state, other); own < standing)
      candidates.emplace_back(own, -run.start.value(), other);
  }
  std::ranges::sort(candidates);
  const auto fits = [&] { return state.offer(job).obstacle == Obstacle::none; };
  std::vector<int> released;
  for (auto next = candidates.begin(); next != candidates.end() && !fits(); ++next)
    state.capacity.release(state.runs[released.emplace_back(std::get<2>(*next))].booking);
  const bool helps = fits();
  std::vector<int> victims;
  std::ranges::reverse(released);
  for (const int other : released) {
    state.capacity.book(state.runs[other].booking);
    if (helps && !fits()) state.capacity.release(state.runs[victims.emplace_back(other)].booking);
  }
  for (const int victim : victims) state.capacity.book(state.runs[victim].booking);
  return victims;
}

}  // namespace rehearse
