#include "models/scheduling/elastic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sim/append.hpp"

namespace rehearse {
namespace {

/// How long a generator takes to start, if the job can gain and lose those while it runs.
std::optional<Seconds> join_time(const SchedulerState& state, int job) {
  const JobKind& kind = state.shared.work.kind_of(job);
  const bool books_only_its_own = state.demand_of(job).gpus == state.runs[job].gpus;
  return kind.elastic && books_only_its_own ? state.shared.models.join_time(kind.model) : std::nullopt;
}

std::vector<int> ladder_of(const SchedulerState& state, int job) {
  constexpr int kMostSizes = 16;
  const JobKind& kind = state.shared.work.kind_of(job);
  const auto [least, most] = kind.elastic.value();
  const int own = state.shared.work.jobs[job].gpus;
  std::vector<int> sizes;
  if (state.shared.models.join_time(kind.model)) {
    int step = state.shared.cluster.pools[kind.pools.front()].gpus_per_node;
    while ((std::min(most, state.shared.cluster.gpus()) - least) / step > kMostSizes) step *= 2;
    for (int size = own - std::max(0, own - least) / step * step;
         size <= std::max(own, std::min(most, state.shared.cluster.gpus())); size += step)
      sizes.push_back(size);
    return sizes;
  }
  int size = own;
  while (size % 2 == 0 && size / 2 >= least) size /= 2;
  for (; size <= std::max(own, most); size *= 2) sizes.push_back(size);
  return sizes;
}

/// Ascending, valid in some pool, and within the limits that the job's own size must keep.
std::vector<int> sizes_of(const SchedulerState& state, int job) {
  const auto* partition = state.shared.work.kind_of(job).partition;
  std::vector<int> sizes;
  for (const int size : ladder_of(state, job)) {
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

/// Whether the job could have so many GPUs of its pool if it gave back its own.
bool can_have(SchedulerState& state, int job, int gpus) {
  const JobRun& run = state.runs[job];
  if (!runs_on(state, job, gpus)) return false;
  if (join_time(state, job))
    return gpus < run.gpus || state.offer_more(job, gpus - run.gpus).obstacle == Obstacle::none;
  const int held = state.demand_of(job).gpus;
  state.capacity.release(run.booking);
  state.accounts.change(job, -held, state.now());
  const bool can = state.offer(job, gpus, run.pool).obstacle == Obstacle::none;
  state.accounts.change(job, held, state.now());
  state.capacity.book(run.booking);
  return can;
}

// While generators start, the job goes on at its old pace. Rollouts on those that leave move to the others.
Seconds cost_of(const SchedulerState& state, int job, int gpus) {
  const JobRun& run = state.runs[job];
  if (state.done_by(job) == Seconds()) return {};
  if (const std::optional<Seconds> start = join_time(state, job))
    return *start *
           std::max(0.0, 1 - state.speed_on(job, run.pool, run.gpus) / state.speed_on(job, run.pool, gpus));
  const SaveCost save = state.save_cost(job, run.pool, run.gpus);
  return save.stall + save.lag + state.restart_time(save);
}

/// The trainer has the first GPUs of a booking.
Booking first_gpus_of(const Booking& booking, int gpus) {
  Booking kept;
  for (auto share = booking.begin(); share != booking.end() && gpus > 0; gpus -= share++->gpus) {
    const auto same = std::ranges::find(kept, share->node, &NodeShare::node);
    (same != kept.end() ? *same : kept.emplace_back(NodeShare{share->node})).gpus +=
        std::min(gpus, share->gpus);
  }
  return kept;
}

void resize(SchedulerState& state, int job, int gpus) {
  JobRun& run = state.runs[job];
  if (join_time(state, job)) {
    Booking booking = run.booking;
    if (gpus > run.gpus) append(booking, state.offer_more(job, gpus - run.gpus).booking);
    return state.continue_on(job, first_gpus_of(booking, gpus), cost_of(state, job, gpus));
  }
  run.queued_at = std::max(run.start, state.interrupt(job, Interruption::resize, true));
  state.vacate(job);
  run.gpus = gpus;
  state.launch(job, state.offer(job, gpus, run.pool));
}

std::vector<ElasticJob> elastic_jobs(SchedulerState& state) {
  std::vector<ElasticJob> jobs;
  for (const auto& [due, job] : state.running) {
    const JobRun& run = state.runs[job];
    if (!state.shared.work.kind_of(job).elastic || run.stage != JobStage::running) continue;
    jobs.push_back({job, least_gpus(state, job), state.time_left(job, run.pool, run.gpus)});
    for (const int gpus : sizes_of(state, job)) {
      if (gpus != run.gpus && can_have(state, job, gpus))
        jobs.back().sizes.push_back({gpus, state.time_left(job, run.pool, gpus) + cost_of(state, job, gpus)});
    }
  }
  return jobs;
}

}  // namespace

int least_gpus(const SchedulerState& state, int job) {
  const Job& own = state.shared.work.jobs[job];
  if (!state.shared.work.kind_of(job).elastic) return own.gpus;
  std::pair fastest{kNever, own.gpus};
  for (const int gpus : sizes_of(state, job)) {
    const Seconds left = state.time_left(job, state.demand_of(job, gpus).pools.front(), gpus);
    if (state.now() + left <= own.deadline) return gpus;
    if (gpus <= own.gpus || state.accounts.allows(job, gpus)) fastest = std::min(fastest, {left, gpus});
  }
  return fastest.second;
}

void resize_jobs(SchedulerState& state, const ActivePolicy<ResizingPolicy>& policy,
                 std::optional<int> waiting) {
  constexpr int kMostChanges = 32;  // Of one job at one time.
  std::map<int, int> changes;
  while (waiting ? !state.capacity.fits(state.demand_of(*waiting)) : state.capacity.free() > 0) {
    const ResizingView view{QueueView(state), waiting, elastic_jobs(state)};
    const std::optional<Resize> change = view.jobs.empty() ? std::nullopt : policy.decide(view);
    if (!change) return;
    const auto found = std::ranges::find(view.jobs, change->job, &ElasticJob::job);
    if (found == view.jobs.end() || std::ranges::count(found->sizes, change->gpus, &ElasticSize::gpus) == 0)
      policy.choice.refuse(state.now(), fmt::format("job {} cannot have {} GPUs now; choose one of its sizes",
                                                    change->job, change->gpus));
    if (++changes[change->job] > kMostChanges)
      policy.choice.refuse(
          state.now(),
          fmt::format("it resizes job {} again and again; answer with nothing once it is done", change->job));
    resize(state, change->job, change->gpus);
  }
}

bool give_up_node(SchedulerState& state, int job, int node) {
  if (!join_time(state, job)) return false;
  const JobRun& run = state.runs[job];
  Booking booking = run.booking;
  const auto share = std::ranges::find(booking, node, &NodeShare::node);
  const int before =
      std::accumulate(booking.begin(), share, 0, [](int sum, NodeShare each) { return sum + each.gpus; });
  const int left = run.gpus - share->gpus;
  booking.erase(share);
  std::vector<int> sizes = sizes_of(state, job);
  std::erase_if(sizes, [&](int gpus) { return gpus > left || !runs_on(state, job, gpus); });
  if (sizes.empty() || before < sizes.front()) return false;
  state.continue_on(job, first_gpus_of(booking, sizes.back()), Seconds());
  return true;
}

}  // namespace rehearse
