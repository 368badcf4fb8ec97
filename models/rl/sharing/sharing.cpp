#include "models/rl/sharing/sharing.hpp"

#include <algorithm>

namespace rehearse {
namespace {

// A colocated run that keeps unfinished episodes would hold their sandboxes while it waits for its turn, and
// the run that has the turn could wait for them for ever. Such runs divide the pool.
std::shared_ptr<SandboxPool> sandboxes_for(const RlRecipe& recipe, int runs,
                                           const std::shared_ptr<SandboxPool>& of_another) {
  if (!recipe.agent || !recipe.agent->sandboxes) return nullptr;
  Sandboxes settings = *recipe.agent->sandboxes;
  if (recipe.colocated() && !recipe.aborts()) {
    settings.count /= runs;
    settings.warm /= runs;
  } else if (of_another) {
    return of_another;
  }
  return std::make_shared<SandboxPool>(settings);
}

}  // namespace

RlRun::RlRun(ClusterState& cluster, const std::vector<RlPipeline>& pipelines, const Reliability* reliability,
             Folding folding, bool with_timeline)
    : tenants_{cluster.engine, pipelines} {
  const auto& [name, job, plan] = pipelines.front();
  if (pipelines.size() > 1) sharer_ = (job.recipe.colocated() ? make_turns : make_replica_shares)(tenants_);
  Neighbours common;
  for (std::size_t run = 0; run < pipelines.size(); ++run) {
    Neighbours own = sharer_ ? sharer_->neighbours_of(run) : Neighbours();
    own.scoring = common.scoring;
    own.sandboxes = common.sandboxes =
        sandboxes_for(job.recipe, static_cast<int>(pipelines.size()), common.sandboxes);
    tenants_.loops.emplace_back(cluster, pipelines[run].job, pipelines[run].plan, folding, with_timeline,
                                std::move(own));
  }
  if (sharer_) sharer_->begin();
  if (reliability == nullptr) return;
  outages_.emplace(
      cluster.engine, *reliability, job.seed, generator_nodes(job, plan),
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
