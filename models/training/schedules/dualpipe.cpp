#include <fmt/format.h>

#include <algorithm>

#include "models/training/schedules/schedule.hpp"
#include "models/training/schedules/two_part_stage.hpp"

namespace rehearse {
namespace {

using enum TwoPartStage::Side;

/// `outer` stages lie between this one and its end of the pipeline, and `inner` between it and the middle.
void fill(TwoPartStage& stage, int outer, int inner) {
  for (int turn = 0; turn < 2 * inner; ++turn) stage.forward(near);
  for (int turn = 0; turn <= outer; ++turn) {
    stage.forward(near);
    stage.forward(far);
  }
  for (int turn = 0; turn < inner; ++turn) {
    stage.input_gradient(far);
    stage.weight_gradient();
    stage.forward(far);
  }
}

void run_both_ways(TwoPartStage& stage, int per_direction) {
  while (stage.forwards(far) < per_direction) {
    stage.forwards(near) < per_direction ? stage.forward_and_backward(near) : stage.backward(far);
    stage.forward_and_backward(far);
  }
}

void drain(TwoPartStage& stage, int outer, int inner) {
  for (int turn = 0; turn < 2 * (outer + 1); ++turn) {
    const TwoPartStage::Side side = turn % 2 == 0 ? far : near;
    turn <= outer ? stage.backward(side) : stage.input_gradient(side);
  }
  for (int turn = 0; turn < inner; ++turn) {
    stage.weight_gradient();
    stage.input_gradient(near);
  }
}

}  // namespace

// DeepSeek-V3's schedule. The first half of the micro-batches goes down the stages and the second half up, so
// stage i holds parts i and stages - 1 - i. Interleaved passes hide each other's expert traffic:
// `ep_overlap`.
std::vector<StageOrder> dualpipe(const Pipeline& pipeline) {
  const int stages = pipeline.stages;
  if (stages % 2 != 0)
    refuse("training.pp", fmt::format("got {}, but dualpipe needs an even number of stages", stages));
  if (pipeline.micro_batches < 2 * stages) {
    refuse("training.global_batch",
           fmt::format(
               "a replica gets {} micro-batches, but dualpipe on {} stages needs at least {}; raise this, or "
               "lower micro_batch",
               pipeline.micro_batches, stages, 2 * stages));
  }
  const int per_direction = (pipeline.micro_batches + 1) / 2;
  std::vector<StageOrder> orders;
  for (int index = 0; index < stages; ++index) {
    const TwoPartStage::Lane down{index, 0};
    const TwoPartStage::Lane up{stages - 1 - index, per_direction};
    TwoPartStage stage = index < stages / 2 ? TwoPartStage(down, up) : TwoPartStage(up, down);
    const int outer = std::min(index, stages - 1 - index);
    const int inner = stages / 2 - 1 - outer;
    fill(stage, outer, inner);
    run_both_ways(stage, per_direction);
    drain(stage, outer, inner);
    orders.push_back(stage.finish());
  }
  return orders;
}

}  // namespace rehearse
