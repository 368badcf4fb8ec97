#pragma once

#include "models/training/layout.hpp"

// Layouts that a recipe's `stages` spell out.
namespace rehearse {

/// Makes these the recipe's stages, and sets the keys that they replace.
void adopt_stages(std::vector<ListedStage> stages, Recipe& recipe);

/// The GPUs, degrees and shares of a recipe that has adopted its stages.
Layout listed_layout(const TrainingJob& job);

/// Takes a replica from the widest of the recipe's stages, in a pool that is short of GPUs if there is one.
/// Returns false if every stage is down to one.
bool drop_replica(const Cluster& cluster, Recipe& recipe);

}  // namespace rehearse
