#include <algorithm>

#include "models/inference/dispatch/dispatch.hpp"

namespace rehearse {

// A rollout is in time if it ends about as early as it could, or before the work that is already given out.
// Its cost is its part of a full batch's time.
int dispatch_by_cost(const DispatchView& view) {
  constexpr double kSlack = 1.05;
  const auto cost_on = [&view](int replica) {
    return view.each[replica].price * view.each[replica].speed->time_for(view.rollout, 0);
  };
  int best = dispatch_by_speed(view);
  Seconds in_time = view.end_on(best) * kSlack;
  for (const ReplicaView& replica : view.each)
    in_time = std::max(in_time, replica.speed->time_for(replica.backlog, 0));
  for (int replica = 0; replica < view.replicas; ++replica) {
    if (!view.each[replica].open || view.end_on(replica) > in_time) continue;
    if (std::pair(cost_on(replica), view.end_on(replica)) < std::pair(cost_on(best), view.end_on(best)))
      best = replica;
  }
  return best;
}

}  // namespace rehearse
