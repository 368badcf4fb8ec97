#pragma once

#include <map>

#include "models/serving/plan.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// The results that benchmarks measure.
inline constexpr auto kServingMeasures =
    std::to_array<const char*>({"ttft_mean_s", "ttft_p50_s", "ttft_p99_s", "tpot_mean_s", "tpot_p50_s",
                                "tpot_p99_s", "e2e_mean_s", "output_tokens_per_s"});

/// By those names.
using LatencySensitivities = std::map<std::string, std::vector<Sensitivity>>;

/// None for `Detail::values`.
LatencySensitivities latency_sensitivities(ServingJob job, const ServingPlan& plan, Detail detail);

void add_estimates(LatencySensitivities moves, Result& result);

}  // namespace rehearse
