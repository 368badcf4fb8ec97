#include "models/rl/reallocation/gpu_mover.hpp"

#include "models/rl/reallocation/resharding.hpp"
#include "sim/append.hpp"

namespace rehearse {

GpuMover::GpuMover(const RlContext& context, Rollouts& rollouts, std::function<void()> replicas_joined)
    : context_(context),
      settings_(context.job.recipe.moves),
      fleet_(rollouts.fleet),
      replicas_joined_(std::move(replicas_joined)) {
  for (const int replica : replicas_between(context.plan.trainer().gpus)) fleet_.leave(replica);
}

std::vector<int> GpuMover::replicas_between(const GpuRanges& has, const GpuRanges& lacks) const {
  std::vector<int> replicas;
  for (int replica = 0; replica < fleet_.replicas(); ++replica) {
    if (has.overlaps(fleet_.gpus_of(replica)) && !lacks.overlaps(fleet_.gpus_of(replica)))
      replicas.push_back(replica);
  }
  return replicas;
}

// A trainer cannot start on a node that is down either.
bool GpuMover::can_move_to(const RlPlan& to) {
  fleet_.reopen_freed();
  bool one_stays = false;
  for (int replica = 0; replica < fleet_.replicas(); ++replica) {
    const bool goes = to.trainer().gpus.overlaps(fleet_.gpus_of(replica));
    if (goes && fleet_.down_until(replica)) return false;
    one_stays = one_stays || (!goes && fleet_.is_open(replica));
  }
  return one_stays;
}

bool GpuMover::drain_for(const RlPlan& to) {
  bool empty = true;
  for (const int replica : replicas_between(to.trainer().gpus)) {
    fleet_.retire(replica);
    empty = empty && fleet_.load_of(replica) == 0;
  }
  return empty;
}

// All close first, so that no rollout moves twice.
Action GpuMover::close(const std::vector<int>& replicas) {
  for (const int replica : replicas) fleet_.leave(replica);
  std::vector<Action> frees;
  frees.reserve(replicas.size());
  for (const int replica : replicas)
    frees.push_back(
        in_order({[this, replica](Engine::Callback done) { fleet_.free(replica, std::move(done)); },
                  instant([this, replica] { context_.ledger.reassign(fleet_.gpus_of(replica), false); })}));
  return together(std::move(frees));
}

void GpuMover::open(const std::vector<int>& replicas) {
  if (stopped_) return;
  for (const int replica : replicas) fleet_.join(replica);
  replicas_joined_();
  fleet_.spread();
}

Action GpuMover::move(const RlPlan& from, const RlPlan& to) {
  const std::vector<int> joining = replicas_between(from.trainer().gpus, to.trainer().gpus);
  std::vector<Action> actions{close(replicas_between(to.trainer().gpus, from.trainer().gpus))};
  if (!settings_.are_free)
    actions.push_back(context_.ledger.during(
        Phase::switching,
        in_order({delay(context_.engine, settings_.trainer_restart), reshard(context_, from, to)})));
  if (!joining.empty()) actions.push_back(instant([this, joining] { start_engines(joining); }));
  return in_order(std::move(actions));
}

void GpuMover::start_engines(const std::vector<int>& replicas) {
  const auto occupy = [this, replicas](int sign) {
    starting_ += sign;
    for (const int replica : replicas)
      context_.ledger.change(fleet_.gpus_of(replica), Use::weight_sync, sign);
  };
  for (const int replica : replicas) context_.ledger.reassign(fleet_.gpus_of(replica), true);
  if (settings_.are_free) return open(replicas);
  occupy(1);
  in_order({delay(context_.engine, settings_.engine_start), [this, replicas](Engine::Callback done) {
              load_weights(replicas)(std::move(done));
            }})([this, occupy, replicas] {
    occupy(-1);
    open(replicas);
  });
}

// The open replicas take turns as the source, since they have the weights that generation is using.
Action GpuMover::load_weights(const std::vector<int>& replicas) {
  std::vector<Group> pairs;
  Bytes size;
  int source = -1;
  for (const int replica : replicas) {
    for (source = (source + 1) % fleet_.replicas(); !fleet_.is_open(source);)
      source = (source + 1) % fleet_.replicas();
    const Group gpus = fleet_.gpus_of(replica).numbers();
    append(pairs, pair_up(fleet_.gpus_of(source).numbers(), gpus, gpus.size()));
    size = std::max(size, context_.plan.served.weights(fleet_.kind_of(replica).plan.serving));
  }
  return context_.transfers.collective(Collective::send, pairs, size);
}

Action GpuMover::swap_trainer(const RlPlan& plan, bool outwards) const {
  Bytes state;
  for (const RolePlan& role : plan.roles) {
    if (role.gpus.overlaps(plan.trainer().gpus)) state += role.resident();
  }
  return in_order({context_.host_copy(plan.trainer().gpus.numbers(), state, outwards),
                   delay(context_.engine, context_.on_host(Seconds(context_.loop().switch_s / 2)))});
}

Action GpuMover::lend(const TrainingSide& side) {
  const RlPlan& plan = side.context.plan;
  const auto wake = [this, replicas = replicas_between(plan.trainer().gpus)] {
    for (const int replica : replicas) context_.ledger.reassign(fleet_.gpus_of(replica), true);
    open(replicas);
  };
  return in_order({context_.ledger.during(Phase::switching, in_order({side.sync.gather, side.sync.load,
                                                                      swap_trainer(plan, true)})),
                   instant(wake)});
}

// If all other generators are down by now, the trainer waits for one.
Action GpuMover::take_back(const TrainingSide& side) {
  return [this, &side](const Engine::Callback& done) {
    const RlPlan& plan = side.context.plan;
    const std::vector<int> replicas = replicas_between(plan.trainer().gpus);
    fleet_.reopen_freed();
    if (std::ranges::count_if(replicas, [this](int each) { return fleet_.is_open(each); }) <
        fleet_.open_replicas())
      return in_order({close(replicas), context_.ledger.during(Phase::switching, swap_trainer(plan, false))})(
          done);
    Seconds back = kNever;
    for (int replica = 0; replica < fleet_.replicas(); ++replica)
      back = std::min(back, fleet_.down_until(replica).value_or(kNever));
    context_.engine.at(back + kMillisecond, [this, &side, done] { take_back(side)(done); });
  };
}

Seconds GpuMover::estimate_lending(const RlPlan& plan) const {
  const Bandwidth to_host = context_.job.cluster.pool_with(plan.trainer().gpus.first()).gpu.host_link;
  const LoopConstants& loop = context_.loop();
  return context_.on_host(Seconds(loop.switch_s + loop.sync_s)) +
         2 * loop.copy_time * (plan.trainer().resident() / to_host);
}

}  // namespace rehearse
