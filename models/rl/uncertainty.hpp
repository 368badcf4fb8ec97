#pragma once

#include "models/rl/outcome.hpp"

namespace rehearse {

/// How far off the mean step may be, apart from chance. Adds to `notes` why that is more than usual.
ModelError error_of(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome, Notes& notes);

}  // namespace rehearse
