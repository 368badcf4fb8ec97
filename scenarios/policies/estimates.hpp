#pragma once

#include "models/cost/step_estimate.hpp"
#include "scenarios/files/json.hpp"

namespace rehearse {

inline constexpr const char* kEstimateHelp =
    "For an answer that you might give: `step_s` in closed form, and `fits`; or a null `step_s`, and why it "
    "is `invalid`.";

/// The reply to a query for a layout that may be invalid.
template <class Estimate>
Json json_of_estimate(const Estimate& estimate) {
  try {
    const StepEstimate found = estimate();
    return {{"step_s", found.step.value()}, {"fits", found.may_fit}, {"invalid", nullptr}};
  } catch (const InputError& error) {
    return {{"step_s", nullptr}, {"fits", false}, {"invalid", error.what()}};
  }
}

}  // namespace rehearse
