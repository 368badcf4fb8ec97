// The part of `Rollouts` that shows them to a migration policy, and gives single groups up.
#include "models/rl/rollouts.hpp"

namespace rehearse {

std::vector<RunningRollout> Rollouts::running() const {
  std::vector<RunningRollout> all;
  for (int replica = 0; replica < fleet.replicas(); ++replica) {
    for (const Request& request : fleet.replica(replica).requests()) {
      const Group& group = groups_[places_[request.id].first];
      if (group.validates || group.aborted) continue;
      all.push_back({request.id, group.scored.serial, replica, request.context - group.scored.prompt.tokens,
                     group.scored.stamp.version});
    }
  }
  return all;
}

// The sampler hears of it by an event, since it may start other groups at once.
void Rollouts::abort_groups(const std::set<long>& groups) {
  std::set<int> replicas;
  for (const RunningRollout& each : running()) {
    if (!groups.contains(each.group)) continue;
    replicas.insert(each.replica);
    Group& group = groups_[places_[each.id].first];
    if (std::exchange(group.aborted, true)) continue;
    const auto size = static_cast<double>(group.scored.earlier + group.episodes.size());
    counts_.unscored -= size;
    counts_.aborted += size;
    --training_groups_;
    for (const Episode& member : group.episodes)
      counts_.aborted_tokens += member.turn == member.response.turns.size() ? member.response.generated : 0;
    context_.engine.after(Seconds(), [this, stamp = group.scored.stamp, epoch = epoch_] {
      if (epoch == epoch_) hooks_.aborted(stamp);
    });
  }
  for (const int replica : replicas) {
    fleet.recall(
        replica, [this](const Request& request) { return groups_[places_[request.id].first].aborted; },
        [this, replica](const Request& request) { end_turn(request, replica); });
  }
}

void Rollouts::end_aborted(int id) {
  const int slot = places_[id].first;
  const Episode& own = episode(id);
  for (std::size_t turn = 0; turn < own.turn; ++turn)
    counts_.aborted_tokens += own.response.turns[turn].tokens;
  counts_.aborted_tokens -= own.request.remaining;
  if (--groups_[slot].unfinished == 0) release_slot(slot);
  after_episode();
}

}  // namespace rehearse
