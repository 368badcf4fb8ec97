#pragma once

#include <string_view>
#include <vector>

#include "models/training/layout.hpp"
#include "sim/policy.hpp"

namespace rehearse {

enum class Balancing : std::uint8_t { none, if_unlike, always };

/// Who stands where. Layers and shares are then balanced for all policies in the same way.
struct Assignment {
  GpuRange gpus;
  std::vector<ListedStage> stages;     ///< If there are none, ranks fill `gpus` in order.
  std::optional<Balancing> balancing;  ///< Default: that of the policy's traits.
};

/// Gets a job without `stages`, and may use its `available_gpus`.
using Assign = Assignment(const TrainingJob&);

Assign assign_in_order;
Assign assign_to_fastest_pool;
Assign assign_by_rdma_domain;
Assign assign_by_link_speed;

struct AllocationTraits {
  Balancing balancing = Balancing::none;
};

using AllocationPolicy = Policy<Assign, AllocationTraits>;

std::vector<AllocationPolicy> built_in_policies(std::type_identity<AllocationPolicy> kind);
/// That of a program or a callable is known only once it has decided, so it may balance.
Balancing balancing_of(const Recipe& recipe);

/// Sets the recipe's GPUs or stages as its policy assigns them, without layers or shares.
void assign(TrainingJob& job);
/// Also balances them.
void allocate(TrainingJob& job);
/// The same for an assignment that is given.
void allocate(TrainingJob& job, Assignment assignment, Balancing balancing);

}  // namespace rehearse
