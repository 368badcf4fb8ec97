#pragma once

#include <span>

#include "models/inference/dispatch/dispatch.hpp"

namespace rehearse {

struct RunningRollout {
  int id = 0;  ///< Another rollout may get it once this one has ended.
  long group = 0;
  int replica = 0;
  int tokens = 0;   ///< Since its prompt.
  int version = 0;  ///< Of the weights that started it.
};

/// What is known whenever a rollout has ended, and whenever generation goes on after a sync.
struct MigrationView {
  Seconds now;
  int step = 0;
  int version = 0;   ///< Of the generators' weights.
  long load = 0;     ///< Unfinished rollouts on all replicas.
  long backlog = 0;  ///< Rollouts that wait for room on a replica.
  int open = 1;
  std::optional<int> migrate_below;
  std::span<const ReplicaView> replicas;
  std::function<std::vector<RunningRollout>()> rollouts;
};

struct RolloutMove {
  int rollout = 0;
  int replica = 0;
};

struct Migration {
  std::vector<int> free;  ///< Replicas whose rollouts all move to the others.
  std::vector<RolloutMove> move;
  std::vector<int> abort;  ///< Groups. Others start in their place.
};

struct MigrationTraits {};

using MigrationPolicy = Policy<Migration(const MigrationView&), MigrationTraits>;
std::vector<MigrationPolicy> built_in_policies(std::type_identity<MigrationPolicy> kind);

}  // namespace rehearse
