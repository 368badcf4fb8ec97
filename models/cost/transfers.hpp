#pragma once

#include <vector>

#include "models/cost/collectives.hpp"
#include "models/cost/routing.hpp"
#include "platforms/cluster_state.hpp"
#include "sim/actions.hpp"

namespace rehearse {

/// Flows outside the task graphs, such as of weights and KV caches. Each action is routed once, and can run
/// any number of times.
class Transfers {
 public:
  /// Routes that can carry transfers of any size.
  struct Lane {
    Span span;
    std::array<std::optional<std::size_t>, 2> legs;  ///< Scale-up, then network.
  };

  /// The references must outlive this.
  Transfers(ClusterState& cluster, const Topology& topology, const Constants& constants)
      : cluster_(cluster), topology_(topology), constants_(constants) {}

  [[nodiscard]] Engine& engine() const { return cluster_.engine; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const Constants& constants() const { return constants_; }

  Lane open(const GroupRoutes& routes);
  Action over(const Lane& lane, Collective kind, Bytes size);
  Action collective(Collective kind, const std::vector<Group>& groups, Bytes size);

  Action flows(const Lane& lane, const Traffic& traffic);

  /// What has been put on each link of the topology so far.
  [[nodiscard]] std::vector<Load> link_loads() const;

 private:
  struct Leg {
    RouteId route = 0;
    Path path;
    Load load;
  };

  ClusterState& cluster_;
  const Topology& topology_;
  const Constants& constants_;
  std::vector<Leg> legs_;
};

}  // namespace rehearse
