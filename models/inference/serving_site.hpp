#pragma once

#include "models/cost/routing.hpp"
#include "models/inference/serving.hpp"
#include "platforms/gpu_range.hpp"

namespace rehearse {

/// Where replicas run. Their traffic has a closed form, since only they use their GPUs' links meanwhile.
struct ServingSite {
  int pool = 0;
  Span tensor;
  Span expert;       ///< A stage's GPUs, each to all others,
  Span stage;        ///< and in rings.
  Span pipeline;     ///< From one stage to the next.
  double speed = 1;  ///< Of the slowest GPU.

  friend auto operator<=>(const ServingSite&, const ServingSite&) = default;
};

/// For the replicas that fill `gpus`, all of one pool. Each has its stages one after another.
ServingSite site_of(const Topology& topology, const Serving& serving, GpuRange gpus);

/// Those GPUs of a replica that hold the cache of one attention group.
Group gpus_of_group(const Serving& serving, GpuRange replica, int group);

}  // namespace rehearse
