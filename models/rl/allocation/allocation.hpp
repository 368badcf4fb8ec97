#pragma once

#include <string_view>
#include <vector>

#include "models/rl/job.hpp"
#include "platforms/gpu_range.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// Which GPUs train and which generate.
struct RoleSplit {
  GpuRequest train;
  GpuRequest rollout;                   ///< If it is empty, all that are left.
  std::optional<std::string> dispatch;  ///< Unless the recipe has one.

  void apply_to(RlRecipe& recipe) const;
};

using SplitRoles = RoleSplit(const RlJob&);

SplitRoles split_in_halves;
SplitRoles split_fastest_pool;
SplitRoles split_by_strength;

struct RlAllocationTraits {};

using RlAllocationPolicy = Policy<SplitRoles, RlAllocationTraits>;

std::vector<RlAllocationPolicy> built_in_policies(std::type_identity<RlAllocationPolicy> kind);

/// Places the trainer and the generators as `rl.allocation` decides. Refuses keys that would contradict it.
void allocate(RlJob& job);

}  // namespace rehearse
