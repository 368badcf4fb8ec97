#include "models/training/schedules/schedule.hpp"

namespace rehearse {

// With several parts on a stage, each part sees every micro-batch before the next part starts.
std::vector<StageOrder> gpipe(const Pipeline& pipeline) {
  std::vector<StageOrder> orders(pipeline.stages);
  const auto sweep = [&](PassKind kind, int part) {
    for (int index = 0; index < pipeline.micro_batches; ++index) {
      orders[part % pipeline.stages].push_back({kind, part, index});
    }
  };
  for (int part = 0; part < pipeline.parts; ++part) sweep(PassKind::forward, part);
  for (int part = pipeline.parts - 1; part >= 0; --part) sweep(PassKind::backward, part);
  return orders;
}

}  // namespace rehearse
