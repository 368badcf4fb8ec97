#include <algorithm>

#include "models/training/schedules/schedule.hpp"
#include "models/training/schedules/two_part_stage.hpp"

namespace rehearse {
namespace {

StageOrder order_of(int index, int stages, int micro_batches) {
  using enum TwoPartStage::Side;
  TwoPartStage stage({index}, {2 * stages - 1 - index});
  const auto split_backward = [&](TwoPartStage::Side side) {
    stage.input_gradient(side);
    stage.weight_gradient();
  };
  const int from_turn = stages - index;

  for (int turn = 0; turn < 2 * from_turn - 1; ++turn) stage.forward(near);
  for (int turn = 0; turn < index; ++turn) {
    stage.forward(far);
    stage.forward(near);
  }
  for (int turn = 0; stage.forwards(far) < micro_batches; ++turn) {
    if (turn >= from_turn) {
      if (stage.forwards(near) < micro_batches) stage.forward(near);
      split_backward(near);
    }
    stage.forward(far);
    split_backward(far);
  }
  for (int turn = 0; turn < index; ++turn) {
    stage.input_gradient(near);
    stage.input_gradient(far);
  }
  for (int turn = 0; turn < from_turn; ++turn) split_backward(near);
  return stage.finish();
}

}  // namespace

// ZB-V of Qi et al.: the first stage also holds the last part, so it need not wait for the backward pass to
// return.
std::vector<StageOrder> zero_bubble_v(const Pipeline& pipeline) {
  const int whole_pattern = std::max(pipeline.micro_batches, 2 * pipeline.stages - 1);
  std::vector<StageOrder> orders(pipeline.stages);
  for (int stage = 0; stage < pipeline.stages; ++stage)
    orders[stage] = order_of(stage, pipeline.stages, whole_pattern);
  return orders;
}

}  // namespace rehearse
