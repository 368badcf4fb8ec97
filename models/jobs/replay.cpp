#include "models/jobs/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <queue>

#include "models/jobs/backfill/backfill.hpp"
#include "models/jobs/contention.hpp"
#include "models/jobs/elastic.hpp"
#include "models/jobs/preemption.hpp"
#include "models/reliability/faults.hpp"

namespace rehearse {
namespace {

/// A job is given up after so many setbacks, and a cluster after so many faults in a row that found it empty.
constexpr int kMostSetbacks = 10'000;
constexpr int kMostIdleFaults = 1'000'000;

class Replay {
 public:
  explicit Replay(const SharedCluster& shared)
      : shared_(shared),
        jobs_(shared.work.jobs),
        floor_(shared, {[this](int job, Seconds time) {
                          events_.push({time, What::end, job, ++floor_.runs[job].timer});
                        },
                        [this](int job, int sign) {
                          scheduler_->booked(floor_, job, sign);
                          contention_.booked(floor_, job, sign);
                        }}),
        empty_(floor_.capacity),
        estimator_(shared.work, shared.recipe.estimates),
        contention_(shared_),
        scheduler_(shared.recipe.scheduler
                       ? make_scheduler_program(floor_)
                       : std::ranges::find(backfill_policies(), shared.recipe.backfill, &BackfillPolicy::name)
                             ->make(floor_)),
        elastic_(std::ranges::any_of(shared.work.kinds,
                                     [](const JobKind& kind) { return kind.elastic.has_value(); })),
        awaited_(jobs_.size(), 1) {
    for (const auto& [first, then] : shared.work.dependencies) ++awaited_[then];
    for (const Reservation& reservation : shared.recipe.reservations)
      events_.push({reservation.start + reservation.duration, What::wake});
    if (shared.reliability) faults_.emplace(*shared.reliability, shared.cluster.nodes(), shared.cluster.seed);
  }

  ReplayOutcome run() && {
    for (Seconds time = next_time(); time < kNever; time = next_time()) {
      outcome_.load.extend(time, static_cast<double>(floor_.queue.size()), floor_.booked, fragmented_gpus());
      floor_.now = time;
      while (!events_.empty() && events_.top().time <= time) handle_next();
      while (faults_ && faults_->next_time() <= time) fail(faults_->take());
      while (arrived_ < std::ssize(jobs_) && jobs_[arrived_].submit <= time) clear_one_wait(arrived_++);
      schedule();
    }
    settle_leftovers();
    outcome_.runs = std::move(floor_.runs);
    outcome_.totals = std::move(floor_.totals);
    return std::move(outcome_);
  }

 private:
  enum class What : std::uint8_t { end, vacate, requeue, repair, wake };

  struct Event {
    Seconds time;
    What what = What::wake;
    int subject = 0;
    std::uint32_t timer = 0;

    friend auto operator<=>(const Event&, const Event&) = default;
  };

  Seconds next_time() {
    while (!events_.empty() && events_.top().what == What::end &&
           events_.top().timer != floor_.runs[events_.top().subject].timer)
      events_.pop();
    if (live_ == 0 && arrived_ == std::ssize(jobs_)) return kNever;
    const Seconds time = std::min({events_.empty() ? kNever : events_.top().time, wake_,
                                   arrived_ < std::ssize(jobs_) ? jobs_[arrived_].submit : kNever});
    if (idle_faults_ > kMostIdleFaults) return kNever;
    return faults_ && time < kNever ? std::min(time, faults_->next_time()) : time;
  }

  [[nodiscard]] int fragmented_gpus() const {
    if (floor_.queue.empty()) return 0;
    const int wanted = floor_.queue.front().gpus;
    return wanted <= floor_.capacity.free() && wanted > floor_.capacity.largest_fit() ? floor_.capacity.free()
                                                                                      : 0;
  }

  void handle_next() {
    const Event event = events_.top();
    events_.pop();
    if (event.what == What::end && event.timer == floor_.runs[event.subject].timer) end(event.subject);
    if (event.what == What::vacate) floor_.vacate(event.subject);
    if (event.what == What::vacate || event.what == What::requeue) requeue(event.subject);
    if (event.what == What::repair) floor_.capacity.open(event.subject);
  }

  [[nodiscard]] const char* flaw_of(int job) const {
    const Job& own = jobs_[job];
    const JobKind& kind = shared_.work.kind_of(job);
    const Seconds limit =
        std::min(kind.partition != nullptr ? kind.partition->max_time.value_or(kNever) : kNever,
                 kind.qos != nullptr ? kind.qos->max_time.value_or(kNever) : kNever);
    if ((own.requested > Seconds() ? own.requested : own.duration) > limit)
      return "longer than its partition or QOS allows";
    if (kind.partition != nullptr && own.gpus > kind.partition->max_job_gpus.value_or(own.gpus))
      return "larger than its partition allows";
    if (kind.pools.empty()) return "its constraints leave no pool";
    if (!empty_.fits({own.gpus, {kind.pools.begin(), kind.pools.end()}, kind.nodes}))
      return "larger than any pool that it may use";
    if (floor_.demand_of(job, own.gpus).pools.empty()) return "its model does not fit in GPU memory";
    return floor_.accounts.could_allow(job, own.gpus) ? nullptr : "larger than its quota or its QOS allows";
  }

  /// Of its submission, and of the jobs that it depends on.
  void clear_one_wait(int job) {
    if (--awaited_[job] > 0) return;
    JobRun& run = floor_.runs[job];
    run.eligible = run.queued_at = floor_.now;
    if (const char* flaw = flaw_of(job)) {
      run.stage = JobStage::rejected;
      outcome_.rejected[flaw].push_back(job);
      return;
    }
    ++live_;
    if (!estimator_.holds(job)) admit(job);
  }

  void admit(int job) {
    floor_.runs[job].needs = estimator_.needs_of(job);
    enqueue(job);
  }

  void enqueue(int job) {
    floor_.runs[job].gpus = least_gpus(floor_, job);
    if (!floor_.accounts.has_limits() || floor_.accounts.could_allow(job, floor_.demand_of(job).gpus))
      return floor_.enqueue(job);
    outcome_.rejected["its memory books more GPUs than its quota or its QOS allows"].push_back(job);
    retire(job, JobStage::rejected);
  }

  void requeue(int job) {
    floor_.runs[job].queued_at = floor_.now;
    if (floor_.runs[job].setbacks < kMostSetbacks) return enqueue(job);
    outcome_.abandoned.push_back(job);
    retire(job, JobStage::abandoned);
  }

  void retire(int job, JobStage stage) {
    floor_.runs[job].stage = stage;
    --live_;
    for (const int held : estimator_.finished(job, stage == JobStage::done)) admit(held);
    if (stage != JobStage::done) return;
    for (const auto& [first, then] :
         std::ranges::equal_range(shared_.work.dependencies, job, {}, &std::pair<int, int>::first))
      clear_one_wait(then);
  }

  void end(int job) {
    if (floor_.is_complete(job)) {
      floor_.vacate(job);
      return retire(job, JobStage::done);
    }
    Needs& needs = floor_.runs[job].needs;
    const bool out_of_memory =
        floor_.lacks_memory(job) && (!needs.time_is_guess || needs.time >= jobs_[job].duration / 2);
    floor_.interrupt(job, Setback::estimate, false);
    floor_.vacate(job);
    if (out_of_memory) needs.memory *= 2;
    if (!out_of_memory) needs.time *= 2;
    requeue(job);
  }

  void fail(const Fault& fault) {
    idle_faults_ = floor_.running.empty() && live_ > 0 ? idle_faults_ + 1 : 0;
    const auto is_struck = [&fault](const NodeShare& share) {
      return share.node >= fault.node && share.node < fault.node + fault.nodes;
    };
    for (const auto& [due, job] : floor_.running) {
      const JobRun& run = floor_.runs[job];
      if (run.stage == JobStage::running && std::ranges::any_of(run.booking, is_struck))
        events_.push({floor_.interrupt(job, Setback::failure, false), What::vacate, job});
    }
    for (int node = fault.node;
         shared_.reliability->policy() == Recovery::wait && node < fault.node + fault.nodes; ++node) {
      floor_.capacity.close(node);
      events_.push({floor_.now + *fault.repair, What::repair, node});
    }
  }

  /// For the first job that waits for GPUs. It then starts at once, so that no other takes what was freed.
  bool make_room() {
    const auto first = std::ranges::find_if(floor_.queue, [this](const Waiting& entry) {
      return floor_.offer(entry.job).obstacle != Obstacle::rule;
    });
    if (first == floor_.queue.end()) return false;
    const int job = first->job;
    const bool waits = !floor_.capacity.fits(floor_.demand_of(job));
    if (waits && !(elastic_ && shrink_for(floor_, job)) && preempt_by(floor_) != PreemptBy::none) {
      for (const int victim : victims_for(floor_, job)) {
        events_.push({floor_.interrupt(victim, Setback::preemption, shared_.recipe.preemption.saves),
                      What::requeue, victim});
        floor_.vacate(victim);
      }
    }
    Offer offer = floor_.offer(job);
    if (offer.obstacle != Obstacle::none || (!waits && shared_.recipe.scheduler)) return false;
    floor_.start(first - floor_.queue.begin(), std::move(offer));
    floor_.tidy_queue();
    return true;
  }

  void schedule() {
    const bool ages = floor_.order.changes_while_waiting;
    if (ages && floor_.now >= ranked_at_ + shared_.recipe.period) {
      floor_.rerank();
      ranked_at_ = floor_.now;
    }
    const bool preempts = preempt_by(floor_) != PreemptBy::none;
    for (bool more = preempts || elastic_; more;) more = make_room();
    wake_ = scheduler_->schedule(floor_);
    floor_.tidy_queue();
    if (elastic_ && floor_.queue.empty()) grow_jobs(floor_);
    contention_.update(floor_);
    outcome_.longest_queue = std::max(outcome_.longest_queue, floor_.queue.size());
    if ((ages || preempts) && !floor_.queue.empty() && !floor_.running.empty())
      wake_ = std::min(wake_, floor_.now + shared_.recipe.period);
  }

  void settle_leftovers() {
    if (!floor_.queue.empty() && shared_.recipe.scheduler)
      refuse(
          "jobs.scheduler",
          fmt::format(
              "the program leaves {} jobs waiting on an empty cluster; start them, or answer with wake_in_s",
              floor_.queue.size()));
    for (int job = 0; job < std::ssize(jobs_); ++job) {
      JobRun& run = floor_.runs[job];
      if (run.stage != JobStage::unborn && run.stage != JobStage::queued) continue;
      const bool depends = awaited_[job] > 0 && job < arrived_;
      run.stage = depends ? JobStage::rejected : JobStage::abandoned;
      (depends ? outcome_.rejected["it depends on a job that never finishes"] : outcome_.abandoned)
          .push_back(job);
    }
  }

  const SharedCluster& shared_;
  const std::vector<Job>& jobs_;
  Floor floor_;
  const Capacity empty_;
  Estimator estimator_;
  Contention contention_;
  std::unique_ptr<JobScheduler> scheduler_;
  bool elastic_;
  std::optional<FaultStream> faults_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::vector<int> awaited_;
  int arrived_ = 0;
  int live_ = 0;
  int idle_faults_ = 0;
  Seconds wake_ = kNever;
  Seconds ranked_at_;
  ReplayOutcome outcome_;
};

}  // namespace

ReplayOutcome replay(const SharedCluster& shared) { return Replay(shared).run(); }

}  // namespace rehearse
