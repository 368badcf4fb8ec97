#pragma once

#include "models/training/layout.hpp"

namespace rehearse {

/// Refuses settings that cannot go together, or that the job's hardware cannot run.
void check_recipe(const TrainingJob& job, const Layout& layout);

}  // namespace rehearse
