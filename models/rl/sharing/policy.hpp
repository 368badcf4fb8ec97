#pragma once

#include "models/rl/recipe.hpp"
#include "sim/policy.hpp"

namespace rehearse {

struct PipelineState {
  std::string name;
  bool ended = false;
  long load = 0;     ///< Unfinished rollouts on its replicas,
  long backlog = 0;  ///< and those that wait for room.
  int replicas = 0;  ///< With those that are on their way to it.
  int open = 0;      ///< Replicas that take its rollouts.
};

struct SharedReplica {
  std::optional<int> holder;  ///< The pipeline whose rollouts it takes.
  int first_holder = 0;
  int load = 0;
};

/// Colocated pipelines hand on a turn on all GPUs. Others exchange replicas.
struct SharingView {
  const Sharing& settings;
  Seconds now;
  bool colocated = false;
  std::vector<PipelineState> pipelines;

  std::optional<int> turn;   ///< Who has it.
  std::vector<int> waiting;  ///< For the turn, the longest first.

  std::vector<SharedReplica> replicas;
  std::vector<int> spare;  ///< Of pipelines that have ended.
};

struct SharingDecision {
  std::optional<int> to;  ///< The pipeline that gets the free turn, or `replica`.
  std::optional<int> replica;
  bool lend = false;  ///< The pipeline that has the turn gives it up, and goes on generating beside the next.
};

struct SharingTraits {};

using SharingPolicy = Policy<SharingDecision(const SharingView&), SharingTraits>;
std::vector<SharingPolicy> built_in_policies(std::type_identity<SharingPolicy> kind);

}  // namespace rehearse
