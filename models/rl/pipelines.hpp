#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/rl/plan.hpp"

namespace rehearse {

/// One of several RL runs on the same GPUs.
struct RlPipeline {
  std::string name;
  RlJob job;
  RlPlan plan;
  std::optional<std::size_t> producer;  ///< The pipeline whose responses it consumes.
};

struct SandboxesInUse {
  Sandboxes settings;
  std::vector<std::size_t> pipelines;
};

/// By their agent's key.
std::map<std::string, SandboxesInUse> sandboxes_of(const std::vector<RlPipeline>& pipelines);

/// Those of `rl.pipelines`, each with room for what the others keep. Refuses ways of sharing that cannot
/// work.
std::vector<RlPipeline> plan_pipelines(const RlJob& job);

}  // namespace rehearse
