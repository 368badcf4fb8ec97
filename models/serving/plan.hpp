#pragma once

#include "models/inference/steady_state.hpp"
#include "models/serving/recipe.hpp"

namespace rehearse {

/// All that serving depends on.
struct ServingJob {
  Transformer model;
  Cluster cluster;
  ServingRecipe recipe;
  Constants constants;
  int seed = 1;
};

/// Replicas of one model behind one router.
struct ServicePlan {
  std::string name;
  ServedModel model;
  std::vector<ReplicaPlan> replicas;
  std::vector<int> least_replicas;  ///< By those.
  double share = 0;                 ///< Of all calls, in a sample of them.
  MeanRequest mean;
  std::optional<Seconds> tpot;  ///< The tightest target of those calls.
  /// That the largest cache holds; under autoscaling, which may stop any replica, the smallest.
  Tokens longest_call = 0;
};

/// The most that one replica keeps up within this time per token, for each of the service's kinds.
std::vector<SteadyLoad> capacities_of(const ServingJob& job, const ServicePlan& service,
                                      const Topology& topology, std::optional<Seconds> tpot);

/// Replicas whose engine needs more than its GPUs have. They get a nominal cache, so that they still have
/// times.
struct ReplicaOverflow {
  std::string key;
  Bytes weights;
  Bytes needed;
  Bytes memory;
};

/// Who serves what, where, and with how much memory.
struct ServingPlan {
  /// Refuses a job whose settings contradict each other, the model or the cluster.
  explicit ServingPlan(const ServingJob& job);

  [[nodiscard]] std::vector<int> gpus_in_use() const;

  std::vector<ServicePlan> services;
  std::optional<ReplicaOverflow> overflow;
};

}  // namespace rehearse
