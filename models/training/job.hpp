#pragma once

#include "models/architecture/transformer.hpp"
#include "models/cost/constants.hpp"
#include "models/training/recipe.hpp"
#include "platforms/cluster.hpp"

namespace rehearse {

/// All that a training step depends on.
struct TrainingJob {
  Transformer model;
  Cluster cluster;
  Recipe recipe;
  Constants constants;
  int seed = 1;
};

}  // namespace rehearse
