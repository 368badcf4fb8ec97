#pragma once

#include "models/training/job.hpp"
#include "sim/keys.hpp"

// Every scenario key is declared once, in this folder. Reading, errors, the resolved scenario and
// docs/keys.md all come from these declarations.
namespace rehearse {

const Section<Gpu>& gpu_keys();
const Section<Nic>& nic_keys();
const Section<Pool>& pool_keys();
const Section<Cluster>& cluster_keys();
const Section<Transformer>& model_keys();
const Section<Recipe>& training_keys();
const Section<TrainingJob>& scenario_keys();

/// Notes each training key that the user wrote in `written` and that the other settings make moot.
void note_moot_keys(const Node& written, const TrainingJob& job, Notes& notes);

}  // namespace rehearse
