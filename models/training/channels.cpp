#include "models/training/channels.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "sim/random.hpp"

namespace rehearse {
namespace {

std::uint64_t role_of(const ChannelKey& key, const Span& span) {
  std::uint64_t role = 0;
  for (const int number : {static_cast<int>(key.scope), key.stage, key.detail, span.ranks, span.domains,
                           span.rings, span.pool}) {
    role = hash_with(role, number);
  }
  for (const double number : {span.mesh_share, span.scale_up_rate.value(), span.network_rate.value()}) {
    role = hash_with(role, std::bit_cast<std::uint64_t>(number));
  }
  return role;
}

/// Routes every channel of every replica.
class Wirer {
 public:
  struct Purpose {
    ChannelKey key;
    Span span;
  };

  Wirer(const TrainingJob& job, const StepPlan& plan)
      : job_(job), plan_(plan), layout_(plan.layout), topology_(job.cluster) {
    wiring.links = topology_.links();
    for (int replica = 0; replica < layout_.replicas; ++replica)
      wiring.actors.push_back(behaviour_of(replica));
    for (int stage = 0; stage < layout_.stages; ++stage) add_stage(stage);
    for (const Twins& twins : twins_of(job, plan))
      add_pairs({Scope::twins, twins.first, twins.second}, Pattern::rings);
  }

  Wiring wiring;
  std::vector<Purpose> purposes;  // By channel.

 private:
  [[nodiscard]] std::uint64_t behaviour_of(int replica) const {
    if (job_.recipe.jitter > 0 || plan_.batch.replicas_differ()) return replica;
    std::uint64_t pools = 0;
    for (int stage = 0; stage < layout_.stages; ++stage)
      pools = hash_with(pools, pace_pool(job_, layout_, stage, replica));
    return pools;
  }

  void add_stage(int stage) {
    const Layout& at = layout_;
    const bool ring = job_.recipe.cp_mode == ContextMode::ring;
    add_strided({Scope::tensor, stage}, Pattern::rings, at.tp, 1);
    add_strided({Scope::context, stage}, ring ? Pattern::shift : Pattern::all_to_all, at.cp, at.tp);
    add_strided({Scope::shards, stage}, Pattern::rings, at.shard, at.tp);
    add_strided({Scope::copies, stage}, Pattern::rings, at.data_ranks() / at.shard, at.tp * at.shard);
    if (plan_.holding_of(stage).experts.held > 0) {
      const int copy = at.etp * at.ep;
      add_strided({Scope::expert_tensor, stage}, Pattern::rings, at.etp, 1);
      add_strided({Scope::expert, stage}, Pattern::all_to_all, at.ep, at.etp);
      add_strided({Scope::expert_shards, stage}, Pattern::rings, at.expert_shard, copy);
      add_strided({Scope::expert_copies, stage}, Pattern::rings, at.expert_data_ranks() / at.expert_shard,
                  copy * at.expert_shard);
    }
    if (job_.recipe.cp_mode == ContextMode::per_sequence) add_sequence_rings(stage);
    if (job_.recipe.offload.any()) add_storage(stage);

    std::set<int> receivers;
    for (const Pass& pass : plan_.schedule.orders()[stage])
      receivers.insert(plan_.schedule.receiver_of(pass).value_or(stage));
    receivers.erase(stage);
    for (const int receiver : receivers) add_pairs({Scope::pipeline, stage, receiver}, Pattern::send);
  }

  /// Groups of `size` ranks that are `stride` apart. Groups that share a worker are one channel.
  void add_strided(ChannelKey key, Pattern pattern, int size, int stride) {
    if (size == 1) return;
    const int replicas = std::lcm(size * stride, layout_.worker_ranks()) / layout_.worker_ranks();
    for (int first = 0; first < layout_.replicas; first += replicas)
      add_block(key, pattern, size, stride, first, replicas);
  }

  void add_block(ChannelKey key, Pattern pattern, int size, int stride, int first_replica, int replicas) {
    const int first_rank = layout_.first_rank(key.stage, first_replica);
    const int ranks = replicas * layout_.worker_ranks();
    std::vector<Group> groups(ranks / size);
    for (int rank = 0; rank < ranks; ++rank) {
      groups[rank / (size * stride) * stride + rank % stride].push_back(layout_.gpus[first_rank + rank]);
    }
    add(key, route_groups(topology_, pattern, groups), first_replica, replicas);
  }

  /// Each rank of a stage with the same rank of another.
  void add_pairs(ChannelKey key, Pattern pattern) {
    for (int replica = 0; replica < layout_.replicas; ++replica) {
      const std::vector<int> here = layout_.worker_gpus(key.stage, replica);
      const std::vector<int> there = layout_.worker_gpus(key.detail, replica);
      std::vector<Group> pairs(here.size());
      std::ranges::transform(here, there, pairs.begin(), [](int from, int to) { return Group{from, to}; });
      add(key, route_groups(topology_, pattern, pairs), replica, 1);
    }
  }

  void add_sequence_rings(int stage) {
    for (int index = 0; index < plan_.batch.micro_batches(); ++index) {
      for (int replica = 0; replica < layout_.replicas; replica += plan_.batch.at(replica, index).ring) {
        const int ring = plan_.batch.at(replica, index).ring;
        if (ring > 1)
          add_block({Scope::context, stage, index}, Pattern::shift, ring, layout_.tp, replica, ring);
      }
    }
  }

  void add_storage(int stage) {
    for (int replica = 0; replica < layout_.replicas; ++replica) {
      const Group gpus = layout_.worker_gpus(stage, replica);
      add({Scope::to_storage, stage}, route_storage(topology_, gpus, job_.recipe.offload.to, true), replica,
          1);
      add({Scope::from_storage, stage}, route_storage(topology_, gpus, job_.recipe.offload.to, false),
          replica, 1);
    }
  }

  // Tensor-parallel traffic on NVLink has a closed form: what else uses those ports is small beside it.
  void add(ChannelKey key, GroupRoutes routes, int first_replica, int replicas) {
    const bool closed_form = activity_of(key.scope) == Activity::tp && routes.span.domains == 1 &&
                             job_.cluster.pools[routes.span.pool].gpu.nvlink;
    Wiring::Channel channel{.role = role_of(key, routes.span), .actors = std::vector<int>(replicas)};
    std::iota(channel.actors.begin(), channel.actors.end(), first_replica);
    if (!closed_form) channel.legs = {std::move(routes.scale_up), std::move(routes.network)};
    wiring.channels.push_back(std::move(channel));
    purposes.push_back({key, routes.span});
  }

  const TrainingJob& job_;
  const StepPlan& plan_;
  const Layout& layout_;
  Topology topology_;
};

}  // namespace

std::vector<Twins> twins_of(const TrainingJob& job, const StepPlan& plan) {
  std::map<std::pair<int, int>, Holding> shared;
  std::vector<int> first_holder(plan.layout.parts.size(), -1);
  for (int stage = 0; stage < plan.layout.stages; ++stage) {
    for (const int part : plan.schedule.parts_of(stage)) {
      if (first_holder[part] >= 0) shared[{first_holder[part], stage}] += plan.part_states[part].total;
      if (first_holder[part] < 0) first_holder[part] = stage;
    }
  }
  if (job.model.tied_embeddings && job.recipe.lora_rank == 0 && first_holder.front() != first_holder.back()) {
    shared[std::minmax(first_holder.front(), first_holder.back())] += plan.part_states.front().first_unit;
  }
  std::vector<Twins> twins;
  twins.reserve(shared.size());
  for (const auto& [stages, holding] : shared) twins.push_back({stages.first, stages.second, holding});
  return twins;
}

Channels::Channels(const TrainingJob& job, const StepPlan& plan, Folding folding) {
  const Wirer wirer(job, plan);
  FoldedWiring folded = folding == Folding::on ? fold(wirer.wiring) : unfolded(wirer.wiring);
  replicas_ = std::move(folded.actors);
  network_ = std::move(folded.network);
  for (FoldedWiring::Channel& channel : folded.channels) {
    const auto& [key, span] = wirer.purposes[channel.original];
    ChannelSet& set = sets_[key];
    set.key = key;
    set.channel_of.resize(replicas_.size(), -1);
    for (const int replica : channel.actors) set.channel_of[replica] = static_cast<int>(set.channels.size());
    set.channels.push_back({count_++, span, std::move(channel.actors), std::move(channel.legs)});
  }
}

const ChannelSet* Channels::find(ChannelKey key) const {
  const auto set = sets_.find(key);
  return set == sets_.end() ? nullptr : &set->second;
}

}  // namespace rehearse
