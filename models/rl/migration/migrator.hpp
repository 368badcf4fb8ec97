#pragma once

#include "models/rl/rollouts.hpp"

namespace rehearse {

/// Carries out the policy that moves and aborts rollouts.
class Migrator {
 public:
  /// The references must outlive this.
  Migrator(const RlContext& context, Rollouts& rollouts, const SampleQueue& queue);

  void consult();

 private:
  void free(const std::vector<int>& replicas);
  void move(const std::vector<RolloutMove>& moves);
  void abort(const std::vector<int>& groups);
  void check_open(int replica) const;
  [[noreturn]] void refuse_decision(const std::string& reason) const;

  const RlContext& context_;
  Rollouts& rollouts_;
  const SampleQueue& queue_;
  ActivePolicy<MigrationPolicy> policy_;
  int step_ = 0;
  long aborted_in_step_ = 0;
};

}  // namespace rehearse
