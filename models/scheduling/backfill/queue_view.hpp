#pragma once

#include "models/scheduling/scheduler_state.hpp"

namespace rehearse {

/// What a scheduler could know: sizes, estimates and offers, but not how long a job will really take.
class QueueView {
 public:
  explicit QueueView(const SchedulerState& state) : state_(state) {}

  /// A job as it was submitted.
  struct Submission {
    std::string user;
    std::string qos;
    int priority = 0;
    Seconds eligible;
    Seconds deadline;
  };

  [[nodiscard]] Seconds now() const { return state_.now(); }
  [[nodiscard]] const Cluster& cluster() const { return state_.shared.cluster; }
  [[nodiscard]] const Capacity& capacity() const { return state_.capacity; }
  [[nodiscard]] std::optional<int> backfill_depth() const { return state_.shared.recipe.backfill_depth; }

  /// In the scenario's order. A job that starts keeps its place until the scheduler has answered.
  [[nodiscard]] const std::deque<Waiting>& queue() const { return state_.queue; }

  [[nodiscard]] Submission submission(int job) const {
    const JobWorkload& work = state_.shared.work;
    const Job& own = work.jobs[job];
    return {work.names[own.user], work.names[own.qos], own.priority, state_.runs[job].eligible, own.deadline};
  }

  [[nodiscard]] Demand demand_of(int job) const { return state_.demand_of(job); }

  /// From its start to its end, as it is expected to be.
  [[nodiscard]] Seconds time_on(int job, int pool) const { return state_.time_on(job, pool, gpus_of(job)); }

  /// Where it could start now: in `pool`, or else where the placement policy likes.
  [[nodiscard]] Offer offer(int job, std::optional<int> pool = std::nullopt) const {
    return state_.offer(job, gpus_of(job), pool);
  }

  /// Each with the time at which it is expected to end, and in that order.
  [[nodiscard]] const std::set<std::pair<Seconds, int>>& running() const { return state_.running; }
  [[nodiscard]] Seconds due(int job) const { return state_.runs[job].due; }
  [[nodiscard]] int gpus_of(int job) const { return state_.runs[job].gpus; }
  [[nodiscard]] int pool_of(int job) const { return state_.runs[job].pool; }
  [[nodiscard]] const Booking& booking_of(int job) const { return state_.runs[job].booking; }

 private:
  const SchedulerState& state_;
};

/// A scheduler's decision: the job at this place of the queue takes this offer. The view shows it at once.
using StartJob = std::function<void(std::size_t place, Offer offer)>;

}  // namespace rehearse
