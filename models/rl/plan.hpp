#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/inference/kv_cache.hpp"
#include "models/inference/replica_plan.hpp"
#include "models/rl/role_plan.hpp"

namespace rehearse {

/// GPUs of one pool that have the same roles.
struct GpuSet {
  GpuRange gpus;
  int pool = 0;
  std::vector<std::string> roles;
  bool generates = false;
  bool trains = false;  ///< Some `RolePlan` is here.
};

/// Who runs where, and with how much memory: all that is decided before anything is timed.
struct RlPlan {
  /// Refuses a job whose settings contradict each other, the model or the cluster.
  explicit RlPlan(const RlJob& job);
  /// `first`, after the trainer has moved to these GPUs, and with these replicas.
  RlPlan(const RlJob& job, const RlPlan& first, GpuRange trainer, std::vector<ReplicaPlan> replicas);

  /// Replicas like these on other GPUs, which they have to themselves.
  [[nodiscard]] ReplicaPlan replicas_on(const RlJob& job, const ReplicaPlan& like, GpuRange gpus) const;

  [[nodiscard]] const RolePlan& trainer() const { return roles.front(); }

  [[nodiscard]] std::vector<int> gpus_in_use() const;
  [[nodiscard]] int gpu_count() const;

  /// Whether generation and other roles take turns on some GPUs.
  [[nodiscard]] bool takes_turns() const;

  /// What the roles other than `running` keep on each GPU of a set.
  [[nodiscard]] Bytes resident_on(const GpuSet& set, const RolePlan* running = nullptr) const;

  std::vector<RolePlan> roles;
  std::vector<ReplicaPlan> generators;
  std::optional<GpuRange> environment;
  std::vector<GpuSet> sets;
  ServedModel served;
  Bytes of_other_pipelines;
};

}  // namespace rehearse
