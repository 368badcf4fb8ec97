#pragma once

#include "models/training/step.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// Adds the estimates of a step that has ended: its time, its difficulty, and each kind of memory figure.
void add_estimates(TrainingJob job, const StepPlan& plan, const TrainingStep& step, Detail detail,
                   Result& result);

}  // namespace rehearse
