#include "models/jobs/elastic.hpp"

#include <algorithm>

namespace rehearse {
namespace {

/// Ascending, valid in some pool, and within the limits that the job's own size must keep.
std::vector<int> sizes_of(const Floor& floor, int job) {
  const auto [least, most] = floor.shared.work.kind_of(job).elastic.value();
  const int own = floor.shared.work.jobs[job].gpus;
  const auto* partition = floor.shared.work.kind_of(job).partition;
  int size = own;
  while (size % 2 == 0 && size / 2 >= least) size /= 2;
  std::vector<int> sizes;
  for (; size <= std::max(own, most); size *= 2) {
    const Demand demand = floor.demand_of(job, size);
    const bool allowed = floor.accounts.could_allow(job, demand.gpus) &&
                         (partition == nullptr || size <= partition->max_job_gpus.value_or(size));
    if (allowed && !demand.pools.empty()) sizes.push_back(size);
  }
  return sizes;
}

bool runs_on(const Floor& floor, int job, int gpus) {
  return std::ranges::count(floor.demand_of(job, gpus).pools, floor.runs[job].pool) > 0;
}

Seconds time_left(const Floor& floor, int job, int pool, int gpus) {
  return std::max(Seconds(), floor.runs[job].needs.time - floor.done_by(job)) /
         floor.speed_on(job, pool, gpus);
}

std::vector<int> elastic_jobs(const Floor& floor) {
  std::vector<int> jobs;
  for (const auto& [due, job] : floor.running) {
    if (floor.shared.work.kind_of(job).elastic && floor.runs[job].stage == JobStage::running)
      jobs.push_back(job);
  }
  return jobs;
}

/// Whether the job could have so many GPUs of its pool if it gave back its own.
bool can_have(Floor& floor, int job, int gpus) {
  const JobRun& run = floor.runs[job];
  if (!runs_on(floor, job, gpus)) return false;
  const int held = floor.demand_of(job).gpus;
  floor.capacity.release(run.booking);
  floor.accounts.change(job, -held, floor.now);
  const bool can = floor.offer(job, gpus, run.pool).obstacle == Obstacle::none;
  floor.accounts.change(job, held, floor.now);
  floor.capacity.book(run.booking);
  return can;
}

void resize(Floor& floor, int job, int gpus) {
  JobRun& run = floor.runs[job];
  run.queued_at = std::max(run.start, floor.interrupt(job, Setback::resize, true));
  floor.vacate(job);
  run.gpus = gpus;
  floor.launch(job, floor.offer(job, gpus, run.pool));
}

/// The gain in pace for each GPU that is added; 0 if it does not pay.
double gain_of(const Floor& floor, int job, int gpus) {
  const JobRun& run = floor.runs[job];
  const SaveCost save = floor.save_cost(job, run.pool, run.gpus);
  const Seconds cost =
      floor.done_by(job) > Seconds() ? save.stall + save.lag + floor.restart_time(save) : Seconds();
  const Seconds before = time_left(floor, job, run.pool, run.gpus);
  const Seconds after = time_left(floor, job, run.pool, gpus) + cost;
  return after < before ? (before / after - 1) / (gpus - run.gpus) : 0;
}

}  // namespace

int least_gpus(const Floor& floor, int job) {
  const Job& own = floor.shared.work.jobs[job];
  if (!floor.shared.work.kind_of(job).elastic) return own.gpus;
  std::pair fastest{kNever, own.gpus};
  for (const int gpus : sizes_of(floor, job)) {
    const Seconds left = time_left(floor, job, floor.demand_of(job, gpus).pools.front(), gpus);
    if (floor.now + left <= own.deadline) return gpus;
    if (gpus <= own.gpus || floor.accounts.allows(job, gpus)) fastest = std::min(fastest, {left, gpus});
  }
  return fastest.second;
}

bool shrink_for(Floor& floor, int job) {
  const Demand demand = floor.demand_of(job);
  for (const int pool : demand.pools) {
    std::vector<std::pair<int, int>> smaller;
    int free = floor.capacity.free_in(pool);
    for (const int other : elastic_jobs(floor)) {
      const JobRun& run = floor.runs[other];
      const int least = least_gpus(floor, other);
      if (run.pool != pool || least >= run.gpus || !runs_on(floor, other, least)) continue;
      smaller.emplace_back(other, least);
      free += run.gpus - least;
    }
    if (free < demand.gpus) continue;
    for (const auto& [other, least] : smaller) {
      if (can_have(floor, other, least)) resize(floor, other, least);
      if (floor.capacity.fits(demand, pool)) return true;
    }
  }
  return false;
}

void grow_jobs(Floor& floor) {
  while (floor.capacity.free() > 0) {
    std::tuple best{0.0, 0, 0};
    for (const int job : elastic_jobs(floor)) {
      for (const int gpus : sizes_of(floor, job)) {
        if (gpus > floor.runs[job].gpus && can_have(floor, job, gpus))
          best = std::max(best, {gain_of(floor, job, gpus), job, gpus});
      }
    }
    const auto [gain, job, gpus] = best;
    if (gain == 0) return;
    resize(floor, job, gpus);
  }
}

}  // namespace rehearse
