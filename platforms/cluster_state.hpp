#pragma once

#include <vector>

#include "sim/engine.hpp"

namespace rehearse {

/// A cluster while it is simulated: one clock, and each link once, whoever sends over it.
///
/// Links that carry the same streams of the same routes are the same limit on them, so one link of the engine
/// stands for them all. A new route splits those that it tells apart. Folded traffic therefore stays cheap,
/// and still meets other traffic on every link that it really crosses.
class ClusterState {
 public:
  /// The path counts links as `Topology` does, and `rates` are its links.
  RouteId add_route(const Path& path, const std::vector<Bandwidth>& rates);

  /// Adds the routes of a folded network. `link_of` gives, for each link of the topology, the network's link
  /// that stands for it.
  std::vector<RouteId> add_routes(const Network& network, const std::vector<int>& link_of);

  Engine engine;

 private:
  /// A link that new routes cross. They use all links of one `kind` alike.
  struct Crossing {
    LinkId link = 0;
    int kind = 0;
    Bandwidth rate;
  };

  /// The engine's links for them, each with its kind.
  std::vector<std::pair<LinkId, int>> separate(const std::vector<Crossing>& crossings);

  static constexpr int kUnused = -1;
  std::vector<int> engine_link_;  // By link of the topology.
  std::vector<int> stands_for_;   // By link of the engine: how many.
};

}  // namespace rehearse
