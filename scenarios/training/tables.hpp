#pragma once

#include <string>
#include <vector>

#include "models/training/step.hpp"

namespace rehearse {

Split memory_split(const StageMemory& memory);

/// Memory by stage, the replicas of listed stages, and time by pool.
std::vector<Table> training_tables(const TrainingJob& job, const StepPlan& plan, const MemoryUse& memory,
                                   const StepTiming& timing, const std::optional<Round>& round);

/// In a few words, such as `2 stages of 4 x tp 8 on h100, 1 of 4 x tp 4 on a100`.
std::string describe_stages(const std::vector<ListedStage>& stages);

}  // namespace rehearse
