#include "models/training/schedules/schedule.hpp"

namespace rehearse {

// ZB-H1 of Qi et al., arXiv 2401.10241: 1F1B, in which stage i puts off its weight gradients by i
// micro-batches.
std::vector<StageOrder> zero_bubble_1p(const Pipeline& pipeline) {
  std::vector<StageOrder> orders(pipeline.stages);
  for (int stage = 0; stage < pipeline.stages; ++stage) {
    const int warm_up = pipeline.stages - 1 - stage;
    for (int turn = 0; turn < pipeline.micro_batches + warm_up + stage; ++turn) {
      orders[stage].push_back({PassKind::forward, stage, turn});
      if (turn >= warm_up) orders[stage].push_back({PassKind::input_gradient, stage, turn - warm_up});
      if (turn >= warm_up + stage)
        orders[stage].push_back({PassKind::weight_gradient, stage, turn - warm_up - stage});
    }
  }
  return orders;
}

}  // namespace rehearse
