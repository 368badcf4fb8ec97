#include "models/inference/cache_lanes.hpp"

namespace rehearse {
namespace {

Group gpus_for(const CacheEnd& end, int request) {
  return gpus_of_group(*end.serving, end.gpus, request % end.serving->attention_groups());
}

}  // namespace

Action CacheLanes::between(const CacheEnd& from, const CacheEnd& to, int request, int tokens,
                           bool through_host) {
  const Topology& topology = transfers_.topology();
  const Group senders = gpus_for(from, request);
  const Group receivers = gpus_for(to, request);
  if (through_host &&
      topology.cluster().node_of(senders.front()) == topology.cluster().node_of(receivers.front()))
    return from_host(to, request, tokens);
  const auto [lane, is_new] = lanes_.try_emplace({senders.front(), receivers.front()});
  if (is_new)
    lane->second =
        transfers_.open(route_groups(topology, Pattern::send, pair_up(senders, receivers, receivers.size())));
  const Action send = transfers_.over(lane->second, Collective::send, to.per_token * tokens);
  return through_host ? together({send, from_host(from, request, tokens)}) : send;
}

Action CacheLanes::from_host(const CacheEnd& to, int request, int tokens) {
  const Group gpus = gpus_for(to, request);
  const auto [lane, is_new] = lanes_.try_emplace({-1, gpus.front()});
  if (is_new)
    lane->second = transfers_.open(route_storage(transfers_.topology(), gpus, Storage::host, false));
  return transfers_.flows(lane->second, {.scale_up = to.per_token * tokens / kWireEfficiency});
}

}  // namespace rehearse
