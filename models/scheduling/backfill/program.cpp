#include <fmt/format.h>

#include <algorithm>

#include "models/policy_program.hpp"
#include "models/scheduling/backfill/backfill.hpp"
#include "sim/values/keys.hpp"

namespace rehearse {
namespace {

using Json = PolicyProgram::Json;

constexpr int kShownJobs = 1000;
constexpr const char* kKey = "jobs.scheduler";

struct Starts {
  std::vector<int> start;
  std::optional<double> wake_in_s;
};

Json settings_of(const Cluster& cluster) {
  Json json{{"seed", cluster.seed}};
  for (const Pool& pool : cluster.pools)
    json["pools"].push_back({{"name", pool.name},
                             {"gpu", pool.gpu.name},
                             {"nodes", pool.nodes},
                             {"gpus_per_node", pool.gpus_per_node}});
  return json;
}

Json json_of(const QueueView& view, const Waiting& entry) {
  const auto [user, qos, priority, eligible, deadline] = view.submission(entry.job);
  return {{"job", entry.job},
          {"gpus", view.demand_of(entry.job).gpus},
          {"user", user},
          {"qos", qos},
          {"priority", priority},
          {"eligible_s", eligible.value()},
          {"estimate_s", entry.estimate.value()},
          {"deadline_s", deadline < kNever ? Json(deadline.value()) : Json()}};
}

class SchedulerProgram : public JobScheduler {
 public:
  SchedulerProgram(const Command& command, const Cluster& cluster)
      : program_(command, kKey, "scheduler", settings_of(cluster), {"schedule"}) {}

 private:
  Seconds schedule(const QueueView& view, const StartJob& start) override {
    static const Section<Starts> keys({key("start", &Starts::start, codec::ListOf{codec::Count{0}}, ""),
                                       key("wake_in_s", &Starts::wake_in_s, codec::Number{1, 1e9}, "")});
    if (view.queue().empty()) return kNever;
    const auto [jobs, wake_in_s] = program_.ask("schedule", to_ask(view), keys);
    for (const int job : jobs) {
      const auto entry = std::ranges::find(view.queue(), job, &Waiting::job);
      if (entry == view.queue().end() || !view.booking_of(job).empty())
        refuse(kKey,
               fmt::format(
                   "the program starts job {}, which is not waiting; name each job of the queue once at most",
                   job));
      Offer offer = view.offer(job);
      if (offer.obstacle == Obstacle::none) start(entry - view.queue().begin(), std::move(offer));
    }
    idle_wakes_ = view.running().empty() && view.queue().size() == waiting_ ? idle_wakes_ + 1 : 0;
    waiting_ = view.queue().size();
    return wake_in_s && idle_wakes_ < kMostIdleWakes ? view.now() + Seconds(*wake_in_s) : kNever;
  }

  static Json to_ask(const QueueView& view) {
    Json json{{"now_s", view.now().value()},
              {"largest_fit", view.capacity().largest_fit()},
              {"running", Json::array()}};
    for (int pool = 0; pool < std::ssize(view.cluster().pools); ++pool)
      json["free_gpus"].push_back(view.capacity().free_in(pool));
    const auto shown = std::min<std::size_t>(view.queue().size(), view.backfill_depth().value_or(kShownJobs));
    for (std::size_t place = 0; place < shown; ++place)
      json["queue"].push_back(json_of(view, view.queue()[place]));
    for (const auto& [due, job] : view.running())
      json["running"].push_back(
          {{"job", job}, {"gpus", view.gpus_of(job)}, {"pool", view.pool_of(job)}, {"due_s", due.value()}});
    return json;
  }

  static constexpr int kMostIdleWakes = 10'000;

  PolicyProgram program_;
  std::size_t waiting_ = 0;
  int idle_wakes_ = 0;
};

}  // namespace

std::unique_ptr<JobScheduler> make_scheduler_program(const Command& command, const Cluster& cluster) {
  return std::make_unique<SchedulerProgram>(command, cluster);
}

}  // namespace rehearse
