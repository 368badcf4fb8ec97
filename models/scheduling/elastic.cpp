#include "models/scheduling/elastic.hpp"

#include <algorithm>

namespace rehearse {
namespace {

/// Ascending, valid in some pool, and within the limits that the job's own size must keep.
std::vector<int> sizes_of(const SchedulerState& state, int job) {
  const auto [least, most] = state.shared.work.kind_of(job).elastic.value();
  const int own = state.shared.work.jobs[job].gpus;
  const auto* partition = state.shared.work.kind_of(job).partition;
  int size = own;
  while (size % 2 == 0 && size / 2 >= least) size /= 2;
  std::vector<int> sizes;
  for (; size <= std::max(own, most); size *= 2) {
    const Demand demand = state.demand_of(job, size);
    const bool allowed = state.accounts.could_allow(job, demand.gpus) &&
                         (partition == nullptr || size <= partition->max_job_gpus.value_or(size));
    if (allowed && !demand.pools.empty()) sizes.push_back(size);
  }
  return sizes;
}

bool runs_on(const SchedulerState& state, int job, int gpus) {
  return std::ranges::count(state.demand_of(job, gpus).pools, state.runs[job].pool) > 0;
}

Seconds time_left(const SchedulerState& state, int job, int pool, int gpus) {
  return std::max(Seconds(), state.runs[job].needs.time - state.done_by(job)) /
         state.speed_on(job, pool, gpus);
}

std::vector<int> elastic_jobs(const SchedulerState& state) {
  std::vector<int> jobs;
  for (const auto& [due, job] : state.running) {
    if (state.shared.work.kind_of(job).elastic && state.runs[job].stage == JobStage::running)
      jobs.push_back(job);
  }
  return jobs;
}

/// Whether the job could have so many GPUs of its pool if it gave back its own.
bool can_have(SchedulerState& state, int job, int gpus) {
  const JobRun& run = state.runs[job];
  if (!runs_on(state, job, gpus)) return false;
  const int held = state.demand_of(job).gpus;
  state.capacity.release(run.booking);
  state.accounts.change(job, -held, state.now());
  const bool can = state.offer(job, gpus, run.pool).obstacle == Obstacle::none;
  state.accounts.change(job, held, state.now());
  state.capacity.book(run.booking);
  return can;
}

void resize(SchedulerState& state, int job, int gpus) {
  JobRun& run = state.runs[job];
  run.queued_at = std::max(run.start, state.interrupt(job, Interruption::resize, true));
  state.vacate(job);
  run.gpus = gpus;
  state.launch(job, state.offer(job, gpus, run.pool));
}

/// The gain in pace for each GPU that is added; 0 if it does not pay.
double gain_of(const SchedulerState& state, int job, int gpus) {
  const JobRun& run = state.runs[job];
  const SaveCost save = state.save_cost(job, run.pool, run.gpus);
  const Seconds cost =
      state.done_by(job) > Seconds() ? save.stall + save.lag + state.restart_time(save) : Seconds();
  const Seconds before = time_left(state, job, run.pool, run.gpus);
  const Seconds after = time_left(state, job, run.pool, gpus) + cost;
  return after < before ? (before / after - 1) / (gpus - run.gpus) : 0;
}

}  // namespace

int least_gpus(const SchedulerState& state, int job) {
  const Job& own = state.shared.work.jobs[job];
  if (!state.shared.work.kind_of(job).elastic) return own.gpus;
  std::pair fastest{kNever, own.gpus};
  for (const int gpus : sizes_of(state, job)) {
    const Seconds left = time_left(state, job, state.demand_of(job, gpus).pools.front(), gpus);
    if (state.now() + left <= own.deadline) return gpus;
    if (gpus <= own.gpus || state.accounts.allows(job, gpus)) fastest = std::min(fastest, {left, gpus});
  }
  return fastest.second;
}

bool shrink_for(SchedulerState& state, int job) {
  const Demand demand = state.demand_of(job);
  for (const int pool : demand.pools) {
    std::vector<std::pair<int, int>> smaller;
    int free = state.capacity.free_in(pool);
    for (const int other : elastic_jobs(state)) {
      const JobRun& run = state.runs[other];
      const int least = least_gpus(state, other);
      if (run.pool != pool || least >= run.gpus || !runs_on(state, other, least)) continue;
      smaller.emplace_back(other, least);
      free += run.gpus - least;
    }
    if (free < demand.gpus) continue;
    for (const auto& [other, least] : smaller) {
      if (can_have(state, other, least)) resize(state, other, least);
      if (state.capacity.fits(demand, pool)) return true;
    }
  }
  return false;
}

void grow_jobs(SchedulerState& state) {
  while (state.capacity.free() > 0) {
    std::tuple best{0.0, 0, 0};
    for (const int job : elastic_jobs(state)) {
      for (const int gpus : sizes_of(state, job)) {
        if (gpus > state.runs[job].gpus && can_have(state, job, gpus))
          best = std::max(best, {gain_of(state, job, gpus), job, gpus});
      }
    }
    const auto [gain, job, gpus] = best;
    if (gain == 0) return;
    resize(state, job, gpus);
  }
}

}  // namespace rehearse
