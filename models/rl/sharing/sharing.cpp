#include "models/rl/sharing/sharing.hpp"

#include <algorithm>

namespace rehearse {
namespace {

// A colocated run that keeps unfinished episodes would hold their sandboxes while it waits for its turn, and
// the run that has the turn could wait for them for ever. Such runs divide the pool.
void share_sandboxes(const std::vector<RlPipeline>& pipelines, std::vector<Neighbours>& neighbours) {
  const RlRecipe& recipe = pipelines.front().job.recipe;
  const bool divided = recipe.colocated() && !recipe.aborts();
  for (auto [key, use] : sandboxes_of(pipelines)) {
    use.settings.count /= divided ? static_cast<int>(use.pipelines.size()) : 1;
    use.settings.warm /= divided ? static_cast<int>(use.pipelines.size()) : 1;
    std::shared_ptr<SandboxPool> pool;
    for (const std::size_t run : use.pipelines) {
      if (divided || !pool) pool = std::make_shared<SandboxPool>(use.settings);
      neighbours[run].sandboxes[key] = pool;
    }
  }
}

void link_consumers(const std::vector<RlPipeline>& pipelines, std::vector<Neighbours>& neighbours) {
  for (std::size_t run = 0; run < pipelines.size(); ++run) {
    const std::optional<std::size_t> producer = pipelines[run].producer;
    if (!producer) continue;
    neighbours[run].inputs =
        std::make_shared<Handover>(pipelines[*producer].job.recipe, pipelines[run].job.recipe);
    neighbours[*producer].consumers.push_back(neighbours[run].inputs);
  }
}

}  // namespace

SharingView Tenants::view() {
  SharingView all{sharing(), engine.now(), pipelines.front().job.recipe.colocated()};
  for (std::size_t run = 0; run < loops.size(); ++run)
    all.pipelines.push_back({pipelines[run].name, loops[run].ended(), fleet(run).load(),
                             loops[run].rollouts().backlog(), fleet(run).replicas(),
                             fleet(run).open_replicas()});
  return all;
}

RlRun::RlRun(ClusterState& cluster, const std::vector<RlPipeline>& pipelines, const Reliability* reliability,
             Folding folding, bool with_timeline)
    : tenants_{cluster.engine,
               pipelines,
               {pipelines.front().job.recipe.sharing.policy, pipelines.front().job.cluster}} {
  const RlJob& job = pipelines.front().job;
  const RlPlan& plan = pipelines.front().plan;
  if (pipelines.size() > 1) sharer_ = (job.recipe.colocated() ? make_turns : make_replica_shares)(tenants_);
  std::vector<Neighbours> neighbours(pipelines.size());
  for (std::size_t run = 0; sharer_ && run < pipelines.size(); ++run) {
    neighbours[run] = sharer_->neighbours_of(run);
    neighbours[run].scoring = neighbours.front().scoring;
  }
  share_sandboxes(pipelines, neighbours);
  link_consumers(pipelines, neighbours);
  for (std::size_t run = 0; run < pipelines.size(); ++run)
    tenants_.loops.emplace_back(cluster, pipelines[run].job, pipelines[run].plan, folding, with_timeline,
                                std::move(neighbours[run]));
  if (sharer_) sharer_->begin();
  if (reliability == nullptr) return;
  outages_.emplace(
      cluster.engine, *reliability, job.cluster, generator_nodes(job, plan),
      reliability->spot ? spot_generators(job, plan, *reliability->spot) : std::vector<GpuRange>(),
      [this](GpuRange gpus, Seconds detection, Seconds absence) {
        for (RlLoop& loop : tenants_.loops) loop.rollouts().fleet.lose(gpus, detection, absence);
      });
}

void RlRun::start(const Engine::Callback& step_ended, Engine::Callback done) {
  std::vector<Action> runs;
  runs.reserve(tenants_.loops.size());
  for (std::size_t run = 0; run < tenants_.loops.size(); ++run) {
    runs.push_back(in_order({[this, run, step_ended](Engine::Callback ended) {
                               tenants_.loops[run].start(step_ended, std::move(ended));
                             },
                             instant([this, run] {
                               if (sharer_) sharer_->ended(run);
                             })}));
  }
  together(std::move(runs))([this, done = std::move(done)] {
    if (outages_) outages_->stop();
    done();
  });
}

SharedOutcome RlRun::outcome() const {
  if (outages_ && !std::ranges::all_of(tenants_.loops, &RlLoop::ended)) outages_->refuse_if_starved();
  SharedOutcome shared{.moves = sharer_ ? sharer_->moves : 0,
                       .outages = outages_ ? outages_->counts() : OutageCounts()};
  for (const RlLoop& loop : tenants_.loops)
    shared.outcomes.emplace_back(loop.outcome()).generator_failures = shared.outages.failures;
  return shared;
}

}  // namespace rehearse
