#pragma once

#include <map>

#include "models/rl/plan.hpp"

namespace rehearse {

/// The ways to divide a run's GPUs between generation and training.
///
/// One end of the trainer's GPUs stays. The other moves replica by replica, into the generators that lie next
/// to it, or back.
class Splits {
 public:
  /// The plan must outlive this.
  Splits(RlJob job, const RlPlan& first);

  /// All that may ever run: the first plan's, and then those on the first trainer's GPUs.
  [[nodiscard]] const std::vector<ReplicaPlan>& replicas() const { return replicas_; }
  [[nodiscard]] int first_generators() const { return first_generators_; }

  /// The plan in which so many GPUs generate. Throws `InputError` with the reason if there is none.
  const RlPlan& with(int generators);
  /// Null in place of that error.
  const RlPlan* find(int generators);
  /// At most about 16 valid numbers of generators, ascending, and in whole nodes if there are several.
  const std::vector<int>& options();

 private:
  [[nodiscard]] GpuRange trainer_of(int size) const;
  [[nodiscard]] const ReplicaPlan* neighbour_of(GpuRange trainer, bool at_end) const;
  void tile_trainer(const ReplicaPlan& like);
  [[nodiscard]] RlPlan plan_for(int generators) const;

  RlJob job_;  // Without the degrees that follow from a number of GPUs.
  const RlPlan& first_;
  GpuRange first_trainer_;
  int first_generators_ = 0;
  bool grows_at_end_ = true;
  std::vector<ReplicaPlan> replicas_;
  std::vector<int> sizes_;  // Of the trainer, that cut no replica. Ascending.
  std::map<int, RlPlan> plans_;
  std::vector<int> options_;
};

}  // namespace rehearse
