#include "models/scheduling/preemption.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "models/scheduling/scheduler_state.hpp"

namespace rehearse {
namespace {

/// A job may stop those whose standing is lower. Among equals, the last to start loses least.
template <class Standing>
auto stop_lower(Standing standing_of) {
  return [standing_of](const PreemptionView& view) {
    const double standing = standing_of(view.queue, view.job);
    std::vector<std::tuple<double, double, int>> lower;
    for (const int other : view.stoppable) {
      if (const double own = standing_of(view.queue, other); own < standing)
        lower.emplace_back(own, -view.queue.started(other).value(), other);
    }
    std::ranges::sort(lower);
    std::vector<int> jobs(lower.size());
    std::ranges::transform(lower, jobs.begin(), [](const auto& each) { return std::get<2>(each); });
    return jobs;
  };
}

// Priorities that change could stop a job in every restart, so it first works for as long as that took.
std::vector<int> stoppable_jobs(const SchedulerState& state) {
  std::vector<int> jobs;
  for (const auto& [due, other] : state.running) {
    const JobRun& run = state.runs[other];
    const Seconds restart =
        run.interruption ? state.restart_time(state.save_cost(other, run.pool, run.gpus)) : Seconds();
    const Seconds safe_until = run.start + std::max(state.shared.recipe.preemption.exempt, 2 * restart);
    if (run.stage == JobStage::running && state.shared.work.kind_of(other).is_preemptible() &&
        state.now() >= safe_until)
      jobs.push_back(other);
  }
  return jobs;
}

std::vector<int> candidates_for(const SchedulerState& state, const ActivePolicy<PreemptionPolicy>& policy,
                                int job) {
  const std::vector<int> stoppable = stoppable_jobs(state);
  if (stoppable.empty()) return {};
  std::vector<int> candidates = policy.decide({QueueView(state), job, stoppable});
  if (!policy.choice.is_users()) return candidates;
  std::set<int> left(stoppable.begin(), stoppable.end());
  for (const int candidate : candidates) {
    if (left.erase(candidate) == 0)
      policy.choice.refuse(state.now(),
                           fmt::format("job {} cannot be stopped, or is named twice", candidate));
  }
  return candidates;
}

}  // namespace

std::vector<PreemptionPolicy> built_in_policies(std::type_identity<PreemptionPolicy> /*kind*/) {
  using Q = const QueueView&;
  return {
      {"none", "no job stops another", [](const PreemptionView&) { return std::vector<int>(); }},
      {"qos", "the first waiting job stops those of a lower QOS",
       stop_lower([](Q queue, int job) { return queue.qos_priority(job); })},
      {"priority", "the same by the jobs' own priorities",
       stop_lower([](Q queue, int job) { return queue.priority(job); })},
      {"order", "the same by their places in the order",
       stop_lower([](Q queue, int job) { return -queue.rank_of(job); })},
  };
}

PolicyChoice preemption_of(const SchedulerState& state) {
  return state.shared.recipe.preemption.by.value_or(state.order.traits.preempts ? "order" : "none");
}

std::vector<int> victims_for(SchedulerState& state, const ActivePolicy<PreemptionPolicy>& policy, int job) {
  const std::vector<int> candidates = candidates_for(state, policy, job);
  const auto fits = [&] { return state.offer(job).obstacle == Obstacle::none; };
  std::vector<int> released;
  for (auto next = candidates.begin(); next != candidates.end() && !fits(); ++next)
    state.capacity.release(state.runs[released.emplace_back(*next)].booking);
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
