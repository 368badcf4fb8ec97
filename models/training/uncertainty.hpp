#pragma once

#include "models/training/breakdown.hpp"
#include "models/training/layout.hpp"

namespace rehearse {

/// Adds the degrees and the techniques of a trainer.
void add_recipe_traits(const TrainingJob& job, const Layout& layout, RunTraits& traits);

/// How far off a step with this breakdown may be. Adds to `notes` why that is more than usual.
ModelError error_of(const TrainingJob& job, const Layout& layout, const Breakdown& breakdown, Notes& notes);

}  // namespace rehearse
