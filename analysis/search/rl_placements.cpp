#include "analysis/search/rl_placements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "scenarios/files/yaml.hpp"

namespace rehearse {
namespace {

class PlacementLister {
 public:
  using Settings = std::vector<std::string>;

  PlacementLister(const Blocks& blocks, const Freedom& freedom)
      : blocks_(blocks), recipe_(*blocks.rl), freedom_(freedom) {}

  [[nodiscard]] std::vector<Settings> list() const {
    const bool colocated = recipe_.colocated() && !recipe_.allocation;
    const bool given = freedom_.confined() || freedom_.written("placement") ||
                       freedom_.written("train.gpus") || freedom_.written("rollout.gpus") ||
                       names_two_pools() || has_stages();
    const bool either = !recipe_.allocation && (freedom_.named("placement") || !given);
    if (colocated && !either)
      freedom_.refuse_named({"train.gpus", "rollout.gpus"},
                            "colocated roles share all GPUs; free placement too");
    std::vector<Settings> all = either || colocated ? shared_placements() : std::vector<Settings>();
    for (const Settings& split : either || !colocated ? splits() : std::vector<Settings>()) {
      const RlMode mode = freedom_.is_free("mode") && recipe_.oversample == 1 ? RlMode::async : recipe_.mode;
      all.push_back(
          followed_by({"rl.placement=disaggregated", fmt::format("rl.mode={}", name_of(mode))}, split));
      remove("gpus", all.back());
    }
    if (all.empty()) refuse("rl.placement", "there are too few GPUs to split; use colocated");
    for (Settings& settings : all) append(settings, freedom_.removals("train."));
    return all;
  }

 private:
  static constexpr int kMostSplits = 15;

  void remove(const std::string& key, Settings& settings) const {
    if (freedom_.written(key)) settings.push_back(fmt::format("rl.{}=null", key));
  }

  [[nodiscard]] bool has_stages() const { return !recipe_.train.stages.empty(); }

  [[nodiscard]] bool chooses_pools() const {
    return blocks_.cluster.pools.size() > 1 && !recipe_.train.pool && !recipe_.rollout.front().pool &&
           !recipe_.gpus && !has_stages();
  }

  [[nodiscard]] bool names_two_pools() const {
    return recipe_.rollout.size() == 1 && recipe_.train.pool && recipe_.rollout.front().pool &&
           recipe_.train.pool != recipe_.rollout.front().pool;
  }

  static std::string trainer_in(const Pool& pool) {
    return "rl.train.pool=" + to_yaml_line(Node::scalar(pool.name));
  }

  /// A few equal steps, up to the whole pool.
  static std::vector<int> sizes_in(const Pool& pool) {
    constexpr int kMostSizes = 4;
    int step = pool.nodes > 1 ? pool.gpus_per_node : 1;
    while (pool.gpus() / step > kMostSizes) step *= 2;
    std::vector<int> sizes;
    for (int gpus = step; gpus < pool.gpus() + step; gpus += step)
      sizes.push_back(std::min(gpus, pool.gpus()));
    return sizes;
  }

  /// Of the pool that a side names, or else of any.
  [[nodiscard]] std::set<int> sizes_of_side(const std::optional<std::string>& name) const {
    std::set<int> sizes;
    for (const Pool& pool : blocks_.cluster.pools) {
      if (name.value_or(pool.name) == pool.name)
        std::ranges::copy(sizes_in(pool), std::inserter(sizes, sizes.end()));
    }
    return sizes;
  }

  /// Where the scenario says which pool each side has, a side that is freed takes more or less of its own.
  [[nodiscard]] std::vector<Settings> splits_of_given_pools() const {
    std::vector<Settings> found{{}};
    for (const auto& [key, pool] :
         {std::pair("train.gpus", recipe_.train.pool), {"rollout.gpus", recipe_.rollout.front().pool}}) {
      if (!freedom_.named(key)) continue;
      for (const Settings& earlier : std::exchange(found, {})) {
        for (const int gpus : sizes_of_side(pool))
          found.push_back(followed_by(earlier, {fmt::format("rl.{}={}", key, gpus)}));
      }
    }
    return found;
  }

  /// A part of one pool trains, and all other GPUs generate, or only the rest of that pool.
  [[nodiscard]] std::vector<Settings> splits_by_pool() const {
    std::vector<Settings> found;
    for (const Pool& pool : blocks_.cluster.pools) {
      for (const int train : sizes_in(pool)) {
        found.push_back({trainer_in(pool), fmt::format("rl.train.gpus={}", train)});
        if (!freedom_.written("dispatch")) found.back().emplace_back("rl.dispatch=by-speed");
        remove("rollout.gpus", found.back());
        if (train < pool.gpus())
          found.push_back(
              followed_by(found.back(), {"rl.rollout.pool=" + to_yaml_line(Node::scalar(pool.name))}));
      }
    }
    return found;
  }

  [[nodiscard]] std::vector<Settings> splits() const {
    const bool named = freedom_.named("train.gpus") || freedom_.named("rollout.gpus");
    const bool given = freedom_.written("train.gpus") || freedom_.written("rollout.gpus");
    if ((given && !named) || recipe_.allocation) return {{}};
    if (recipe_.rollout.size() > 1 || has_stages() || recipe_.train.pool != recipe_.rollout.front().pool)
      return splits_of_given_pools();
    if (chooses_pools()) return splits_by_pool();
    const GpuRange all = select_gpus(blocks_.cluster, {.pool = recipe_.train.pool}, "rl.train");
    int count = all.count -
                (recipe_.agent && recipe_.agent->gpu_environment ? recipe_.agent->gpu_environment->gpus : 0);
    for (const auto* role : {&recipe_.reference, &recipe_.critic, &recipe_.reward_model})
      count -= *role ? (*role)->gpus.value_or(0) : 0;
    const int per_node = blocks_.cluster.pool_with(all.first).gpus_per_node;
    int step = count >= 4 * per_node ? per_node : 1;
    while (count / step > kMostSplits + 1) step *= 2;
    std::vector<Settings> found;
    for (int train = step; train < count; train += step)
      found.push_back(
          {fmt::format("rl.train.gpus={}", train), fmt::format("rl.rollout.gpus={}", count - train)});
    return found;
  }

  // Colocated training is synchronous, and so never staler than what the scenario allows.
  [[nodiscard]] std::vector<Settings> shared_placements() const {
    Settings shared{"rl.placement=colocated", "rl.mode=sync"};
    for (const char* key : {"train.gpus", "rollout.gpus", "train_on"}) remove(key, shared);
    if (names_two_pools()) remove("rollout.pool", shared);
    std::vector<Settings> all{shared};
    for (const Pool& pool : blocks_.cluster.pools) {
      if (chooses_pools()) all.push_back(followed_by(shared, {trainer_in(pool)}));
    }
    return all;
  }

  const Blocks& blocks_;
  const RlRecipe& recipe_;
  const Freedom& freedom_;
};

}  // namespace

std::vector<std::vector<std::string>> rl_placements(const Blocks& blocks, const Freedom& freedom) {
  return PlacementLister(blocks, freedom).list();
}

}  // namespace rehearse
