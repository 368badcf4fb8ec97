#pragma once

#include "models/training/recipe.hpp"
#include "sim/values/keys.hpp"

namespace rehearse {

/// An item of `training.stages`, which is also what an allocation policy decides.
const Section<ListedStage>& listed_stage_keys();

}  // namespace rehearse
