#include "models/rl/reallocation/resharding.hpp"

namespace rehearse {
namespace {

/// Shards are cut anew, so each GPU fetches its own from the one that had that part of the whole. Of state
/// that every GPU has alike, only those that join need a copy.
StateTransfer transfer_of(const RolePlan& from, const RolePlan& to, Bytes RolePlan::*state) {
  const Group senders = from.gpus.numbers();
  const Group receivers = to.gpus.numbers();
  const bool stays = from.*state == to.*state && to.plan.layout.stages == 1;
  StateTransfer transfer{{}, to.*state};
  for (std::size_t rank = 0; rank < receivers.size() && transfer.each > Bytes(); ++rank) {
    const int sender = senders[stays ? rank % senders.size() : rank * senders.size() / receivers.size()];
    const int receiver = receivers[rank];
    if (sender != receiver && !(stays && from.gpus.overlaps({receiver, 1})))
      transfer.pairs.push_back({sender, receiver});
  }
  return transfer;
}

Action copy_idle_state(const RlContext& context, const RlPlan& plan, bool outwards) {
  std::vector<Action> copies;
  for (const RolePlan& role : plan.roles) {
    if (role.gpus.overlaps(plan.trainer().gpus))
      copies.push_back(context.host_copy(role.gpus.numbers(), role.offloaded(), outwards));
  }
  return in_order(std::move(copies));
}

}  // namespace

std::vector<StateTransfer> resharding(const RlPlan& from, const RlPlan& to) {
  std::vector<StateTransfer> transfers;
  for (std::size_t role = 0; role < to.roles.size(); ++role) {
    if (from.roles[role].gpus.count() == to.roles[role].gpus.count()) continue;
    for (const auto state : {&RolePlan::weights, &RolePlan::optimizer}) {
      StateTransfer transfer = transfer_of(from.roles[role], to.roles[role], state);
      if (!transfer.pairs.empty()) transfers.push_back(std::move(transfer));
    }
  }
  return transfers;
}

Bytes size_of(const std::vector<StateTransfer>& transfers) {
  Bytes all;
  for (const auto& [pairs, each] : transfers) all += each * static_cast<double>(pairs.size());
  return all;
}

Seconds estimate_resharding(const std::vector<StateTransfer>& transfers, const Topology& topology) {
  Seconds all;
  for (const auto& [pairs, each] : transfers) {
    const Span span = route_groups(topology, Pattern::send, pairs).span;
    all += each / std::min(span.network_rate, span.scale_up_rate);
  }
  return all;
}

Action reshard(const RlContext& context, const RlPlan& from, const RlPlan& to) {
  std::vector<Action> actions{copy_idle_state(context, from, false)};
  for (const auto& [pairs, each] : resharding(from, to))
    actions.push_back(context.transfers.collective(Collective::send, pairs, each));
  actions.push_back(copy_idle_state(context, to, true));
  return in_order(std::move(actions));
}

}  // namespace rehearse
