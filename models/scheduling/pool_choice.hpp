#pragma once

#include <span>

#include "models/scheduling/backfill/queue_view.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// A pool in which a job could start now.
struct PoolOption {
  Offer offer;
  double preference = 0;  ///< Of the placement policy; the higher the better.
};

struct PoolChoiceView {
  QueueView queue;
  int job = 0;
  std::span<const PoolOption> options;  ///< Two or more.
};

struct PoolChoiceTraits {};

/// Chooses a pool, by its place in the cluster.
using PoolChoicePolicy = Policy<int(const PoolChoiceView&), PoolChoiceTraits>;
std::vector<PoolChoicePolicy> built_in_policies(std::type_identity<PoolChoicePolicy> kind);

}  // namespace rehearse
