#include "models/rl/weight_sync.hpp"

#include <algorithm>
#include <map>

#include "models/rl/relays.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

/// As Hugging Face checkpoints name them, which is how engines load them.
double tensors_of(const Transformer& model) {
  constexpr double kInALayer = 9;
  double tensors = kInALayer * model.layers;
  for (const auto& [layer, count] : LayerList(model).kinds)
    tensors += layer.is_routed() ? (layer.gated_mlp ? 3.0 : 2.0) * layer.experts * count : 0;
  return tensors;
}

/// Blocks of the trainer's GPUs that each hold the whole model.
std::vector<Group> copies_of(const RolePlan& trainer) {
  const Layout& layout = trainer.plan.layout;
  const bool sharded = placement_of(trainer.recipe).gathered_on_use;
  const StageLayout& stage = layout.at(0);
  const auto [tp, ep, etp] = weight_split(trainer.job, stage.tp);
  const int per_stage =
      std::max(tp * (sharded ? stage.shard : 1), ep * etp * (sharded ? stage.expert_shard : 1));
  const Group gpus = trainer.gpus.numbers();
  const auto size = layout.stages > 1 ? std::ssize(gpus) : per_stage;
  std::vector<Group> copies;
  for (auto first = gpus.begin(); gpus.end() - first >= size; first += size)
    copies.emplace_back(first, first + size);
  return copies;
}

/// The generators' GPUs that the trainer does not share.
Group receivers_of(const RlPlan& plan, const ReplicaPlan& generator) {
  Group gpus = generator.gpus.numbers();
  std::erase_if(gpus, [&](int gpu) { return plan.trainer().gpus.overlaps({gpu, 1}); });
  return gpus;
}

/// The GPUs that take part in a broadcast, by site. The trainer's site has its senders.
std::map<int, Group> members_by_site(const RlContext& context) {
  const GpuRange trainer = context.plan.trainer().gpus.parts.front();
  const Cluster& cluster = context.job.cluster;
  std::map<int, Group> by_site;
  for (const ReplicaPlan& generator : context.plan.generators)
    append(by_site[cluster.site_of_gpu(generator.gpus.first)], receivers_of(context.plan, generator));
  std::erase_if(by_site, [](const auto& site) { return site.second.empty(); });
  Group& home = by_site[cluster.site_of_gpu(trainer.first)];
  const int senders =
      context.job.recipe.weight_sync == SyncMethod::multi_rail && !home.empty() ? trainer.count : 1;
  for (int gpu = trainer.first;
       gpu < trainer.first + senders && context.topology.same_domain(gpu, trainer.first); ++gpu)
    home.push_back(gpu);
  for (auto& [site, group] : by_site) std::ranges::sort(group);
  return by_site;
}

GroupRoutes routes_of(const Topology& topology, const RelayHop& hop, const std::map<int, Group>& members,
                      bool from_gpu) {
  std::vector<LinkUse> links;
  if (from_gpu) topology.route_to_edge(members.at(hop.from).back(), true, links);
  topology.route_between_sites(hop.from, hop.to, 1, links);
  if (members.contains(hop.to)) topology.route_to_edge(members.at(hop.to).front(), false, links);
  GroupRoutes routes{.span = {.ranks = 2,
                              .domains = 2,
                              .transport = Transport::wan,
                              .distance = topology.wan().latency(hop.from, hop.to)},
                     .network = merged(std::move(links))};
  routes.span.scale_up_rate = rate_alone({}, topology.links());
  routes.span.network_rate = rate_alone(routes.network, topology.links());
  return routes;
}

/// Each site gets one copy, from the site before it or over the relays' tree, and hands it from GPU to GPU.
/// The weights travel in pieces, so all hops run at once.
Action broadcast(const RlContext& context, Bytes size) {
  const Cluster& cluster = context.job.cluster;
  const std::map<int, Group> members = members_by_site(context);
  const int home = cluster.site_of_gpu(context.plan.trainer().gpus.first());
  const bool relayed = context.job.recipe.weight_sync == SyncMethod::relay;
  std::vector<RelayHop> hops = relay_hops(context.job, context.plan);
  std::vector<Action> sends;
  for (const auto& [site, group] : members) {
    if (!relayed && site != home) hops.push_back({hops.empty() ? home : hops.back().to, site});
    sends.push_back(context.transfers.collective(Collective::broadcast, {group}, size));
  }
  for (const RelayHop& hop : hops)
    sends.push_back(context.transfers.over(
        context.transfers.open(routes_of(context.topology, hop, members, !relayed || hop.from == home)),
        Collective::send, size));
  return together(std::move(sends));
}

/// The trainer quantises what it sends. Adapters stay in 16 bits.
double share_sent(const RlPlan& plan, const Serving& serving) {
  if (plan.served.lora_rank > 0) return 1;
  return plan.served.weights({.precision = serving.precision, .expert_precision = serving.expert_precision}) /
         plan.served.weights({});
}

/// The trainer's GPUs serve the receivers in turn.
Action send_shards(const RlContext& context, Bytes size) {
  const Group trainer = context.plan.trainer().gpus.numbers();
  std::vector<Action> sends;
  std::size_t next = 0;
  for (const ReplicaPlan& generator : context.plan.generators) {
    std::vector<Group> pairs;
    for (const int gpu : receivers_of(context.plan, generator))
      pairs.push_back({trainer[next++ % trainer.size()], gpu});
    sends.push_back(context.transfers.collective(
        Collective::send, pairs,
        size * share_sent(context.plan, generator.serving) / generator.serving.replica_gpus()));
  }
  return together(std::move(sends));
}

Bytes trained_weights(const RlPlan& plan) {
  const RolePlan& trainer = plan.trainer();
  const auto [tp, ep, etp] = weight_split(trainer.job, trainer.recipe.tp);
  double parameters = 0;
  for (const PartState& part : trainer.plan.part_states.at(tp))
    parameters += part.total.dense.trained * tp + part.total.experts.trained * ep * etp;
  return size_of(Precision::bf16) * parameters;
}

}  // namespace

Bytes synced_weights(const RlPlan& plan) {
  double share = 0;
  for (const ReplicaPlan& generator : plan.generators)
    share = std::max(share, share_sent(plan, generator.serving));
  return trained_weights(plan) * share;
}

// Unless the shards go straight to their places, every GPU on either side handles every tensor, so more GPUs
// do not make a sync faster.
WeightSync weight_sync(const RlContext& context) {
  const RolePlan& trainer = context.plan.trainer();
  const LoopConstants& loop = context.loop();
  const Bytes size = trained_weights(context.plan);
  const Bytes sent = synced_weights(context.plan);
  const bool sharded = context.job.recipe.weight_sync == SyncMethod::sharded;
  int fewest_ranks = kMostGpus;
  for (const ReplicaPlan& generator : context.plan.generators)
    fewest_ranks = std::min(fewest_ranks, generator.serving.replica_gpus());
  const double ms_per_gb = context.job.recipe.colocated() ? loop.reshard_ms_per_gb : loop.load_ms_per_gb;
  const Seconds handling = tensors_of(context.job.model) * loop.tensor_us * kMicrosecond +
                           sent / Bytes(1e9) * ms_per_gb * kMillisecond;
  const Bytes offloaded = trainer.offloads_parameters ? trainer.weights : Bytes();
  const bool gathers = !sharded || context.job.recipe.colocated();

  return {
      in_order({context.host_copy(trainer.gpus.numbers(), offloaded, false),
                context.transfers.collective(Collective::all_gather,
                                             gathers ? copies_of(trainer) : std::vector<Group>(),
                                             size / (sharded ? fewest_ranks : 1))}),
      sharded ? send_shards(context, size) : broadcast(context, sent),
      delay(context.engine, context.on_host(Seconds(loop.sync_s) + handling / (sharded ? fewest_ranks : 1))),
      context.host_copy(trainer.gpus.numbers(), offloaded, true),
  };
}

}  // namespace rehearse
