#pragma once

#include "scenarios/workload.hpp"

namespace rehearse {

/// A job with a model is a scenario of its own, made of its blocks and of the queue's cluster. Errors name
/// keys under `key`.
struct JobScenario {
  const JobTraits& job;
  const std::optional<Node>& reliability;  ///< Its own.
  std::string key;
  const Node& queue;
  const Catalogue& catalogue;

  /// Its keys, before it has a size.
  [[nodiscard]] Blocks blocks() const;

  /// If it is `resized`, its batch grows until the replicas divide it, since those with one micro-batch more
  /// would set the pace.
  [[nodiscard]] Scenario on(const Grant& grant, bool resized = false) const;
};

/// Whether the trainer of an elastic RL job keeps its GPUs, and the generators take the rest.
inline bool only_generators_resize(const RlRecipe& recipe) {
  return !recipe.colocated() && recipe.train.gpus;
}

/// So many GPUs of each pool: its first, or equal shares of those of `nodes` that are in it.
std::vector<int> first_gpus(const Cluster& cluster, const std::vector<int>& by_pool,
                            const std::vector<int>& nodes = {});

/// The same list with all GPUs in one pool.
std::vector<int> all_in(const Cluster& cluster, int pool, int gpus);

}  // namespace rehearse
