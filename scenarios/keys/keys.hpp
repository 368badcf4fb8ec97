#pragma once

#include "models/reliability/settings.hpp"
#include "models/rl/job.hpp"
#include "models/scheduling/settings.hpp"
#include "models/serving/recipe.hpp"
#include "models/training/job.hpp"
#include "scenarios/assumptions.hpp"
#include "scenarios/policies/policy_key.hpp"
#include "sim/values/keys.hpp"

// Every scenario key is declared once, in this folder. Reading, errors, the resolved scenario and
// docs/keys.md all come from these declarations.
namespace rehearse {

inline constexpr int kMostRlSteps = 1 << 20;

/// The top level of a scenario. It has one of `training`, `rl`, `serving` and `jobs`.
struct Blocks {
  Transformer model;
  Cluster cluster;
  std::optional<Recipe> training;
  std::optional<RlRecipe> rl;
  std::optional<ServingRecipe> serving;
  int seed = 1;
  std::optional<Reliability> reliability;
  std::optional<JobsRecipe> jobs;
  std::vector<Assumption> assumptions;
};

/// Whether a block of training keys, as it is written, says how long its run is.
inline bool has_run_length(const Node& training) {
  return training.find("tokens") != nullptr || training.find("dataset") != nullptr;
}

const Section<Gpu>& gpu_keys();
const Section<Nic>& nic_keys();
const Section<Pool>& pool_keys();
const Section<Cluster>& cluster_keys();
const Section<Transformer>& model_keys();
const Section<Recipe>& training_keys();
const Section<Budget>& budget_keys();
const Section<Learning>& learning_keys();
const Section<Serving>& replica_keys();
const Section<RlRecipe>& rl_keys();
const Section<ServingRecipe>& serving_keys();
const Section<Reliability>& reliability_keys();
const Section<JobsRecipe>& jobs_keys();
const Section<Assumption>& assumption_keys();
const Section<Blocks>& scenario_keys();

/// Keys that have no effect if something `applies`. They are dotted paths within one block.
struct Moot {
  bool applies;
  std::string_view reason;
  std::vector<std::string_view> keys;
  std::string_view effect = "has no effect";  ///< Or what else is true, where a side effect remains.
};

std::vector<Moot> moot_keys(const TrainingJob& job);

/// Notes each moot key that the user wrote in the block `written`, unless it only restates its value in
/// `plain`. Returns those notes.
KeyNotes note_moot_keys(const std::string& block, const Node& written, const Node& plain,
                        const std::vector<Moot>& moots, Notes& notes);

}  // namespace rehearse
