#pragma once

#include <optional>

#include "scenarios/scenario.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// The steps down from peak FLOP/s to the scenario's MFU, and single changes ranked by their simulated gain.
/// Given a measured step time, also the remainder that the model does not explain, and what could cause it.
Result explain(const Scenario& scenario, std::optional<Seconds> measured);

}  // namespace rehearse
