#pragma once

#include "models/rl/context.hpp"

namespace rehearse {

/// What changes in a step, in 16 bits: all weights, or LoRA's adapters.
Bytes synced_weights(const RlPlan& plan);

/// What brings the trainer's weights into every engine, in this order.
struct WeightSync {
  Action gather;  ///< On the trainer.
  Action send;
  Action load;      ///< Into the engines, which must be halted.
  Action put_away;  ///< On the trainer.
};

WeightSync weight_sync(const RlContext& context);

}  // namespace rehearse
