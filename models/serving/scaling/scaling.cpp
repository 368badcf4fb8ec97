#include "models/serving/scaling/scaling.hpp"

#include <cmath>

namespace rehearse {

std::vector<int> groups_of(const ScalingView& view, bool prefill) {
  std::vector<int> groups;
  for (int group = 0; group < std::ssize(view.groups); ++group) {
    if (view.groups[group].prefills() == prefill) groups.push_back(group);
  }
  return groups;
}

void fill_groups(const ScalingView& view, const std::vector<int>& order, double requests_per_s,
                 std::vector<int>& sizes) {
  for (const int index : order) {
    const ScalingGroup& group = view.groups[index];
    const double each = group.capacity.requests_per_s * view.settings.utilization;
    sizes[index] = static_cast<int>(std::clamp<double>(std::ceil(requests_per_s / each), 0, group.available));
    requests_per_s -= sizes[index] * each;
  }
}

std::vector<int> sizes_for(const ScalingView& view, double requests_per_s) {
  std::vector<int> sizes(view.groups.size());
  for (const bool prefill : {false, true}) fill_groups(view, groups_of(view, prefill), requests_per_s, sizes);
  return sizes;
}

// Requests in flight grow faster than the rate does, so a target of them alone would leave too little room.
std::vector<int> scale_by_load(const ScalingView& view) {
  const LoadSample& load = view.history.back();
  const SteadyLoad& first = view.groups[groups_of(view, false).front()].capacity;
  return sizes_for(view,
                   std::max(load.requests_per_s, load.in_flight * first.requests_per_s / first.requests));
}

std::vector<ScalingPolicy> built_in_policies(std::type_identity<ScalingPolicy> /*kind*/) {
  return {
      {"by-load", "Enough replicas for the last period's rate, and for the requests in flight.",
       scale_by_load},
      {"decode-tokens", "Decode replicas by generated tokens, and prefill in a fixed ratio (HeteroScale).",
       scale_by_decode_tokens},
      {"forecast", "Enough for a quantile of the rate that is forecast for a new replica's start (HARMONY).",
       scale_by_forecast},
      {"by-cost", "The cheapest replicas for a request first; in a shortage, all that are available alike.",
       scale_by_cost},
  };
}

}  // namespace rehearse
