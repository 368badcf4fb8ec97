#pragma once

#include "models/training/breakdown.hpp"
#include "models/training/layout.hpp"

namespace rehearse {

/// Standard deviations, on either side, that hold 80% of a normal distribution.
inline constexpr double kRangeDeviations = 1.2816;

/// How far off a step time may be.
struct Uncertainty {
  double deviation = 0;   ///< Of its logarithm.
  double difficulty = 1;  ///< The factor on the framework's error for this kind of run.
  Notes reasons;          ///< Why it is larger than usual.
};

/// The errors that calibration found for the framework and the GPUs, widened where no measured run is near.
Uncertainty uncertainty_of(const TrainingJob& job, const Layout& layout, const Breakdown& breakdown);

}  // namespace rehearse
