#pragma once

#include "models/cost/constants.hpp"
#include "models/rl/recipe.hpp"
#include "platforms/cluster.hpp"

namespace rehearse {

/// All that an RL run depends on. Every role has the constants of the trainer's framework.
struct RlJob {
  Transformer model;
  Cluster cluster;
  RlRecipe recipe;
  Constants constants;
  int seed = 1;
  Bytes others_on_gpu;   ///< What other pipelines keep on each GPU,
  Bytes others_on_host;  ///< and on its host.
};

}  // namespace rehearse
