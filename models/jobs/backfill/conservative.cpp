#include <algorithm>
#include <unordered_map>
#include <utility>

#include "models/jobs/backfill/backfill.hpp"

namespace rehearse {
namespace {

/// The GPUs of a pool that will be free, from each time until the next.
class Outlook {
 public:
  explicit Outlook(int gpus) : steps_{{Seconds(), gpus}} {}

  void add(Seconds from, Seconds until, int gpus) {
    from = std::max(from, steps_.front().from);
    if (until <= from) return;
    const std::size_t first = split_at(from);
    const std::size_t end = split_at(until);
    for (std::size_t step = first; step < end; ++step) steps_[step].free += gpus;
    for (const std::size_t step : {end, first}) {
      if (step > 0 && steps_[step].free == steps_[step - 1].free)
        steps_.erase(steps_.begin() + static_cast<std::ptrdiff_t>(step));
    }
  }

  void forget_before(Seconds now) {
    const auto past = static_cast<std::ptrdiff_t>(split_at(now));  // First, since it may move the steps.
    steps_.erase(steps_.begin(), steps_.begin() + past);
  }

  [[nodiscard]] Seconds earliest(int gpus, Seconds length) const {
    Seconds start = kNever;
    for (const auto [from, free] : steps_) {
      if (from >= start + length) break;
      start = free < gpus ? kNever : std::min(start, from);
    }
    return start;
  }

 private:
  struct Step {
    Seconds from;
    int free = 0;
  };

  std::size_t split_at(Seconds time) {
    auto step = std::ranges::lower_bound(steps_, time, {}, &Step::from);
    if (step == steps_.end() || step->from > time) step = steps_.insert(step, {time, std::prev(step)->free});
    return step - steps_.begin();
  }

  std::vector<Step> steps_;
};

/// Every job gets a reservation when it arrives. When a job ends, the others move up one at a time, in order.
/// Reservations count GPUs, so a job whose GPUs turn out to be scattered starts late.
class Conservative : public JobScheduler {
 public:
  explicit Conservative(const Floor& floor) {
    for (const Pool& pool : floor.shared.cluster.pools) outlooks_.emplace_back(pool.gpus());
  }

 private:
  struct Slot {
    int pool = 0;
    Seconds start = kNever;
    Seconds end;
    int gpus = 0;
  };

  void hold(const Slot& slot, int sign) { outlooks_[slot.pool].add(slot.start, slot.end, -sign * slot.gpus); }

  void drop(int job) {
    if (const auto slot = slots_.extract(job)) hold(slot.mapped(), -1);
  }

  void booked(const Floor& floor, int job, int sign) override {
    const JobRun& run = floor.runs[job];
    drop(job);
    hold({run.pool, floor.now, run.due, floor.demand_of(job).gpus}, sign);
    freed_ = freed_ || sign < 0;
  }

  const Slot& reserve(const Floor& floor, const Waiting& entry) {
    drop(entry.job);
    Slot best;
    for (const int pool : floor.demand_of(entry.job).pools) {
      const Seconds length =
          std::max(floor.time_on(entry.job, pool, floor.runs[entry.job].gpus), kMillisecond);
      const Seconds start = outlooks_[pool].earliest(entry.gpus, length);
      if (start < best.start) best = {pool, start, start + length, entry.gpus};
    }
    hold(best, 1);
    return slots_[entry.job] = best;
  }

  Seconds schedule(Floor& floor) override {
    for (Outlook& outlook : outlooks_) outlook.forget_before(floor.now);
    const bool moves_up = std::exchange(freed_, false);
    Seconds next = kNever;
    int depth = floor.shared.recipe.backfill_depth.value_or(kConservativeDepth) + 1;
    std::size_t unseen = slots_.size();
    for (std::size_t place = 0; place < floor.queue.size() && (depth > 0 || unseen > 0); ++place) {
      const Waiting& entry = floor.queue[place];
      const auto known = slots_.find(entry.job);
      unseen -= known != slots_.end() ? 1 : 0;
      if (depth == 0 || (!entry.plain && floor.offer(entry.job).obstacle == Obstacle::rule)) {
        drop(entry.job);
        continue;
      }
      const bool stands = !moves_up && known != slots_.end() && known->second.start >= floor.now;
      const Slot slot = stands ? known->second : reserve(floor, entry);
      if (slot.start > floor.now) next = std::min(next, slot.start);
      if (slot.start > floor.now || !start(floor, place, slot.pool)) --depth;
    }
    return next;
  }

  static bool start(Floor& floor, std::size_t place, int pool) {
    const int job = floor.queue[place].job;
    Offer offer = floor.offer(job, floor.runs[job].gpus, pool);
    if (offer.obstacle != Obstacle::none) return false;
    floor.start(place, std::move(offer));
    return true;
  }

  std::vector<Outlook> outlooks_;
  std::unordered_map<int, Slot> slots_;
  bool freed_ = false;
};

}  // namespace

std::unique_ptr<JobScheduler> make_conservative(const Floor& floor) {
  return std::make_unique<Conservative>(floor);
}

}  // namespace rehearse
