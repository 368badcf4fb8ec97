#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "models/rl/role.hpp"

namespace rehearse {

/// The fullest GPU of a pool during one phase.
struct PhaseMemory : MemoryVerdict {
  Phase phase = Phase::rollout;
  int pool = 0;
  std::string key;                 ///< Of the role that runs.
  Bytes own;                       ///< What it allocates.
  Bytes others;                    ///< What idle roles keep there.
  std::optional<Footprint> parts;  ///< Of `own`, unless the role generates.

  [[nodiscard]] Bytes allocated() const { return own + others; }
};

struct RlMemory {
  std::vector<PhaseMemory> phases;
  std::optional<StorageOverflow> host_overflow;

  /// Unless its phase has needed more in that pool.
  void keep(PhaseMemory use);
  [[nodiscard]] const PhaseMemory& tightest() const;
  [[nodiscard]] bool fits() const { return tightest().fullness() <= 1 + 1e-9 && !host_overflow; }
};

/// Before they have run: whether the roles' updates fit, with the longest sequence in a pass.
bool updates_fit(const RlJob& job, const RlPlan& plan);

/// After the roles have run. `earlier` is of other splits of the GPUs.
RlMemory memory_of(const RlContext& context, const std::deque<Role>& roles, RlMemory earlier);

}  // namespace rehearse
