#pragma once

#include "models/rl/outcome.hpp"

namespace rehearse {

/// The totals of a sampled run at three moments. Its steps run without validation, which follows once.
struct RunSample {
  RlOutcome filled;     ///< After the steps that only fill the pipeline.
  RlOutcome sampled;    ///< After the last sampled step.
  RlOutcome validated;  ///< After the validation, if the run has any.
  StepRecord validation;
};

/// The validations of all of the recipe's steps.
int validation_count(const RlRecipe& recipe);

/// The whole run: the steady steps of the sample and its validation, each as often as the run has them.
RlOutcome extrapolate(const RlRecipe& recipe, const RunSample& sample);

}  // namespace rehearse
