#pragma once

#include "models/rl/trainer.hpp"
#include "models/rl/weight_sync.hpp"

namespace rehearse {

/// The trainer and its weight sync, for one split of the GPUs.
struct TrainingSide {
  /// The references must outlive this.
  TrainingSide(const RlContext& run, const RlPlan& plan, RewardWorkers& reward_workers, Folding folding)
      : context{run.engine,    run.job,        plan,       run.topology,    run.cluster,
                run.transfers, run.neighbours, run.ledger, run.interference},
        trainer(context, reward_workers, folding),
        sync(weight_sync(context)) {}

  RlContext context;
  Trainer trainer;
  WeightSync sync;
};

}  // namespace rehearse
