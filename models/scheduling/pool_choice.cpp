#include "models/scheduling/pool_choice.hpp"

#include "platforms/prices.hpp"

namespace rehearse {
namespace {

int as_placement_prefers(const PoolChoiceView& view) {
  return std::ranges::max_element(view.options, {}, &PoolOption::preference)->offer.pool;
}

// Where a pool has no price, GPU-hours stand in for dollars.
int cheapest_pool(const PoolChoiceView& view) {
  const std::vector<Pool>& pools = view.queue.cluster().pools;
  const bool priced = std::ranges::all_of(pools, [](const Pool& each) { return price_of(each).has_value(); });
  const auto cost_of = [&](const PoolOption& option) {
    return (option.offer.due - view.queue.now()) * (priced ? price_of(pools[option.offer.pool])->total() : 1);
  };
  return std::ranges::min_element(view.options, {}, cost_of)->offer.pool;
}

}  // namespace

std::vector<PoolChoicePolicy> built_in_policies(std::type_identity<PoolChoicePolicy> /*kind*/) {
  return {
      {"by-placement", "the pool that the placement policy likes best", as_placement_prefers},
      {"cheapest", "the pool in which the job costs least", cheapest_pool},
  };
}

}  // namespace rehearse
