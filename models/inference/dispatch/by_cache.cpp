#include "models/inference/dispatch/dispatch.hpp"

namespace rehearse {

// Without the bound on load, a popular prefix would draw all requests to the one replica that has it. A small
// part of the prompt is not worth a longer queue.
int dispatch_by_cache(const DispatchView& view) {
  constexpr double kMostLoadFactor = 1.25;
  constexpr int kMostFurtherLoad = 4;
  constexpr double kLeastGain = 0.1;
  const double most_load = kMostLoadFactor * view.each[view.least_loaded].load + kMostFurtherLoad;
  const double to_beat = view.cached_on(view.least_loaded) + kLeastGain * view.prompt_tokens;
  int best = view.least_loaded;
  std::pair best_merit{0, 0};
  for (int replica = 0; replica < view.replicas; ++replica) {
    const ReplicaView& each = view.each[replica];
    if (!each.open || each.load > most_load) continue;
    const std::pair merit{view.cached_on(replica), -each.load};
    if (merit.first <= to_beat || merit <= best_merit) continue;
    best = replica;
    best_merit = merit;
  }
  return best;
}

}  // namespace rehearse
