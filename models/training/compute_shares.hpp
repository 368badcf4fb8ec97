#pragma once

#include "models/training/plan.hpp"

namespace rehearse {

/// How a step's computation divides between kinds of kernel. The shares sum to 1.
struct ComputeShares {
  double matrices = 0;
  double attention = 0;
  double memory_bound = 0;
};

/// Over the whole model, for the first replica's micro-batches.
ComputeShares compute_shares(const TrainingJob& job, const StepPlan& plan);

}  // namespace rehearse
