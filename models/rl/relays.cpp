#include "models/rl/relays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "platforms/wan.hpp"

namespace rehearse {
namespace {

std::set<int> relays_of(const RlJob& job, const Wan& wan, int origin) {
  std::set<int> relays;
  for (const std::string& name : job.recipe.relays) {
    const std::string key = fmt::format("rl.relays.{}", relays.size());
    const int site = job.cluster.site_named(name, key);
    if (!relays.insert(site).second) refuse(key, fmt::format("'{}' is listed twice; keep one", name));
    if (wan.path(origin, site).empty())
      refuse(key, fmt::format("a relay must be another site than the trainer's, with a path from it; give "
                              "'{}' an uplink or a link, or remove it",
                              name));
  }
  return relays;
}

}  // namespace

// A site takes the relay that serves the fewest so far, and among those the nearest.
std::vector<RelayHop> relay_hops(const RlJob& job, const RlPlan& plan) {
  const Cluster& cluster = job.cluster;
  if (job.recipe.weight_sync != SyncMethod::relay) {
    if (!job.recipe.relays.empty())
      refuse("rl.relays", "are used only under weight_sync: relay; set that, or remove this");
    return {};
  }
  const Wan wan(cluster);
  const int origin = cluster.site_of_gpu(plan.trainer().gpus.first());
  const std::set<int> relays = relays_of(job, wan, origin);
  std::map<int, int> sources;
  std::map<int, int> served;
  for (const ReplicaPlan& generator : plan.generators) {
    const int site = cluster.site_of_gpu(generator.gpus.first);
    if (site == origin || !sources.try_emplace(site, origin).second || relays.empty() ||
        relays.contains(site))
      continue;
    const int relay = std::ranges::min(relays, {}, [&](int each) {
      return std::tuple(wan.path(each, site).empty(), served[each], wan.latency(each, site));
    });
    ++served[sources[site] = relay];
    sources[relay] = origin;
  }
  std::vector<RelayHop> hops;
  hops.reserve(sources.size());
  for (const auto& [to, from] : sources) hops.push_back({from, to});
  return hops;
}

}  // namespace rehearse
