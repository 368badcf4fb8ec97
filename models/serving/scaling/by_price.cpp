#include <cmath>

#include "models/serving/scaling/scaling.hpp"

namespace rehearse {
namespace {

/// Every group gives the same share of what it has.
void spread(const ScalingView& view, const std::vector<int>& groups, double requests_per_s,
            std::vector<int>& sizes) {
  double all = 0;
  for (const int index : groups)
    all +=
        view.groups[index].available * view.groups[index].capacity.requests_per_s * view.settings.utilization;
  for (const int index : groups)
    sizes[index] = static_cast<int>(
        std::ceil(view.groups[index].available * (requests_per_s < all ? requests_per_s / all : 1)));
}

}  // namespace

// A group is short if it has lost replicas and all that it still has are needed. Then more may go, so the
// load should not rest on any one group.
std::vector<int> scale_by_cost(const ScalingView& view) {
  const double rate = view.history.back().requests_per_s;
  std::vector<int> sizes(view.groups.size());
  for (const bool prefill : {false, true}) {
    std::vector<int> groups = groups_of(view, prefill);
    std::ranges::stable_sort(groups, {}, [&view](int index) {
      return view.groups[index].price / view.groups[index].capacity.requests_per_s;
    });
    fill_groups(view, groups, rate, sizes);
    const auto is_short = [&](int index) {
      const ScalingGroup& group = view.groups[index];
      return group.available < group.most && sizes[index] == group.available && group.available > 0;
    };
    if (std::ranges::any_of(groups, is_short)) spread(view, groups, rate, sizes);
  }
  return sizes;
}

}  // namespace rehearse
