#pragma once

#include <span>

#include "models/inference/steady_state.hpp"
#include "models/serving/recipe.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// What a service met in one period of its autoscaler.
struct LoadSample {
  double requests_per_s = 0;
  double output_tokens_per_s = 0;
  double in_flight = 0;   ///< On average.
  double late_share = 0;  ///< Of the requests that ended, those that missed a target.
};

/// Replicas that are alike.
struct ScalingGroup {
  ServingRole role = ServingRole::both;
  int replicas = 0;     ///< That run, or are starting.
  int available = 0;    ///< That could, now.
  int most = 0;         ///< That could if nothing were down.
  double price = 1;     ///< Of one for an hour: in dollars if every pool has a price, else in GPUs.
  SteadyLoad capacity;  ///< Of one, within the target for the time per token.

  [[nodiscard]] bool prefills() const { return role == ServingRole::prefill; }
};

/// What an autoscaler knows at the end of a period.
struct ScalingView {
  const Autoscaling& settings;
  std::span<const LoadSample> history;  ///< The last is of this period.
  std::vector<ScalingGroup> groups;
  double output_tokens = 1;  ///< Of a request, on average.
  double attainment = 1;     ///< The share of requests that should meet their targets.
  Seconds lead;              ///< Until a replica that is asked for now takes requests.
  Seconds now;
};

/// The replicas that each group should have. Its caller adds the dead band, the cool-down and the bounds.
using ChooseSizes = std::vector<int>(const ScalingView&);

ChooseSizes scale_by_load;
ChooseSizes scale_by_decode_tokens;
ChooseSizes scale_by_forecast;
ChooseSizes scale_by_cost;

/// Fills the groups of one role, in this `order`, until they can take so many requests a second.
void fill_groups(const ScalingView& view, const std::vector<int>& order, double requests_per_s,
                 std::vector<int>& sizes);

/// The groups that prefill, or the others, as they are listed.
std::vector<int> groups_of(const ScalingView& view, bool prefill);

/// Both roles, as they are listed.
std::vector<int> sizes_for(const ScalingView& view, double requests_per_s);

struct ScalingTraits {};

using ScalingPolicy = Policy<ChooseSizes, ScalingTraits>;

std::vector<ScalingPolicy> built_in_policies(std::type_identity<ScalingPolicy> kind);

}  // namespace rehearse
